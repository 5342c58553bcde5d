"""Training the plume network. Needs the `train` extra."""
