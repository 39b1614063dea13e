"""A model from a sentence grammar, with the pre-trained encoder unchanged."""
