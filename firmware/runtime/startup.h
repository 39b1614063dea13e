/* Start-up code common to all architectures. */
#ifndef SAYSO_STARTUP_H
#define SAYSO_STARTUP_H

#include <stdint.h>

#define FAULT_STATUS 70

extern uint32_t stack_top[];

int main(void);
void reset_handler(void);

/* Initialize .data and .bss, and fill the unused stack with a watermark. */
void init_memory(void);

/* Exit the emulator with `status`. A chip with no debugger attached locks up or resets. */
__attribute__((noreturn)) void exit_program(int status);

#endif
