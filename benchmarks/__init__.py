"""Measurements of speed, size and accuracy. The docs say how to run each."""
