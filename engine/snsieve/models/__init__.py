"""Bandpasses, dust, distances, spectral templates and the template cube."""
