"""The `snsieve` command."""
