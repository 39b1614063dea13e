/* The nRF51822 has pages of 1 kB. */
#include "nrf/nvmc.h"
