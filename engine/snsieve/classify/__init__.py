"""Priors, evidence and posteriors."""
