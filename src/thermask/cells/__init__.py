"""Regions and faults of electrolysis cells."""
