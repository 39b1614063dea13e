"""Training with the pre-trained encoder unchanged: from text, or from few voices, in seconds."""
