/* A frame's Hamming window. Only its first half is kept, as the second mirrors that. */
#ifndef SAYSO_WINDOW_H
#define SAYSO_WINDOW_H

#include "sayso_types.h"

extern const int16_t sayso_rising_window_q15[SAYSO_HOP_SAMPLES];

/* O window_q15[SAYSO_HOP_SAMPLES]: the window's second half. */
void sayso_write_falling_window(int16_t *window_q15);

#endif
