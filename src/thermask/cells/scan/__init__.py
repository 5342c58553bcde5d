"""Many frames as one tankhouse: cell names, overlapping frames, and changes since the last scan."""
