"""Speech between the two sides: audio and the telephone line. Nothing here calls a model."""
