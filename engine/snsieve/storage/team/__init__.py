"""The candidates that a team shares, in one SQLite file."""
