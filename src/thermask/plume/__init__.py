"""Gas plumes in infrared video."""
