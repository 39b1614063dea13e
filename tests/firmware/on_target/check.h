/* A test runner small enough for any board. It prints one line a test on the UART. */
#ifndef SAYSO_CHECK_H
#define SAYSO_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Fails the running test, and returns from the enclosing function. */
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_test(__FILE__, __LINE__, #condition);                                             \
            return;                                                                                \
        }                                                                                          \
    } while (0)

#define RUN(test) run_test(test, #test, "")

void run_test(void (*test)(void), const char *name, const char *variant);
void fail_test(const char *file, int line, const char *condition);

/* Returns the same sequence in every test and on every board. */
uint32_t generate_random(void);

/* Each file's tests; main runs them all. */
void run_frame_tests(void);
void run_port_tests(void);
void run_engine_tests(void);
void run_kernel_tests(void);

#endif
