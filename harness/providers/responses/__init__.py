"""What a response means: a reply, the model's own fault or the provider's failure."""
