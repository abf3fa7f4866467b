"""From SALT fits to distances, BEAMS with bias corrections, and w."""
