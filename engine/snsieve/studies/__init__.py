"""The analyses that users run, built from the classifier and the simulator."""
