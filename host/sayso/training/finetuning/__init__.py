"""Joint fine-tuning of a pre-trained encoder and one template per keyword, by gradient descent."""
