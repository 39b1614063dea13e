"""The encoder: a small neural network that maps LPC features to embeddings."""
