"""What the engine costs: instructions, flash, RAM and stack, counted under QEMU."""
