"""The snsieve dashboard. It holds parameters and draws results; the engine does the science."""
