"""Data augmentation: simulated speakers, rooms, microphones and noise."""
