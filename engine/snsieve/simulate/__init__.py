"""Simulated transients and surveys."""
