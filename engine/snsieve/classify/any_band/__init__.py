"""The attention network that reads points in any bands: `--model neural`."""
