"""From the light curves of a user's own survey to its description, and to w."""
