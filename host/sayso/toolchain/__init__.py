"""Generating, exporting and compiling firmware."""
