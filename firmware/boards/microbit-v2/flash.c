/* The nRF52 series has pages of 4 kB. An erase halts the core for 85 ms. */
#include "nrf/nvmc.h"
