"""Overlays, plots and HTML."""
