"""Pictures, video, labels and model files."""
