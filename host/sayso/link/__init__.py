"""The serial link to a real or emulated board that runs the test firmware."""
