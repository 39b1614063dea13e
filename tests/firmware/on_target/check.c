#include "check.h"

#include "port.h"

static bool failed;
static uint32_t random_state;

static void print_text(const char *text) {
    while (*text) {
        port_uart_write((uint8_t)*text++);
    }
}

static void print_number(int number) {
    if (number >= 10) {
        print_number(number / 10);
    }
    port_uart_write((uint8_t)('0' + number % 10));
}

void fail_test(const char *file, int line, const char *condition) {
    if (!failed) {
        print_text(" FAIL ");
        print_text(file);
        print_text(":");
        print_number(line);
        print_text(": ");
        print_text(condition);
    }
    failed = true;
}

void run_test(void (*test)(void), const char *name, const char *variant) {
    failed = false;
    random_state = 0x2545F491u;
    print_text(name);
    print_text(variant);
    test();
    print_text(failed ? "\n" : " PASS\n");
}

/* Marsaglia's xorshift. */
uint32_t generate_random(void) {
    random_state ^= random_state << 13;
    random_state ^= random_state >> 17;
    random_state ^= random_state << 5;
    return random_state;
}

int main(void) {
    port_start();
    run_frame_tests();
    run_port_tests();
    run_engine_tests();
    run_kernel_tests();
    return 0;
}
