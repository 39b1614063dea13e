"""Makes the weights of the shipped encoders from transcribed speech. See `docs/encoder.md`."""
