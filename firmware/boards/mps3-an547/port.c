/* Arm MPS3 with the Cortex-M55 image of application note AN547, on UART0. */
#define UART_BASE 0x49303000u
#define UART_LINE 33u
#define UART_CLOCK_HZ 25000000u
#define FPGA_BASE 0x49302000u

#include "mps_port.h"
