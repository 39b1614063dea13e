/* Arm MPS2 with the Cortex-M4 image of application note AN386, on UART0. */
#define UART_BASE 0x40004000u
#define UART_LINE 0u
#define UART_CLOCK_HZ 25000000u
#define FPGA_BASE 0x40028000u

#include "mps_port.h"
