"""From inputs to run folders."""
