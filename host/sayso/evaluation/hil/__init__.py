"""Hardware in the loop: stream audio to a board over a serial link and score its results."""
