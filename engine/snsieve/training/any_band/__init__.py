"""Simulation and training for the network of `snsieve.classify.any_band`, in PyTorch."""
