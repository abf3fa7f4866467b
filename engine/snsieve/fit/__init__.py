"""SALT fits of light curves, and the cuts that select them."""
