"""Keyword enrollment from a few utterances, without training, by the same C code as a device."""
