/* Memory initialization and exit. The symbols come from the generated linker script. */
#include "startup.h"
#include "semihosting.h"
#include "stack.h"

#define STACK_PAINT 0x5AFE57ACu
#define SEMIHOSTING_EXIT 0x20u
#define APPLICATION_EXIT 0x20026u

extern uint32_t stack_bottom[], data_image[], data_start[], data_end[], bss_start[], bss_end[];

static uint32_t count_words(const uint32_t *start, const uint32_t *end) {
    return (uint32_t)((uintptr_t)end - (uintptr_t)start) / 4u;
}

static void paint_stack(void) {
    const uint32_t *in_use = get_stack_pointer();
    /* Without volatile, the loop could become a call that overwrites its own frame. */
    volatile uint32_t *stack = stack_bottom;
    for (uint32_t i = 0; i < count_words(stack_bottom, in_use); i++) {
        stack[i] = STACK_PAINT;
    }
}

uint32_t stack_peak_bytes(void) {
    const uint32_t stack_words = count_words(stack_bottom, stack_top);
    uint32_t unused_words = 0;
    while (unused_words < stack_words && stack_bottom[unused_words] == STACK_PAINT) {
        unused_words++;
    }
    return 4u * (stack_words - unused_words);
}

/* Not inlined: the compiler may use Helium here, which must be enabled first. */
__attribute__((noinline)) void init_memory(void) {
    /* Without volatile, a loop could become a call of memcpy, which may itself run from RAM. */
    volatile uint32_t *data = data_start, *bss = bss_start;
    for (uint32_t i = 0; i < count_words(data_start, data_end); i++) {
        data[i] = data_image[i];
    }
    for (uint32_t i = 0; i < count_words(bss_start, bss_end); i++) {
        bss[i] = 0;
    }
    paint_stack();
}

__attribute__((used)) void exit_program(int status) {
    const uintptr_t reason[2] = {APPLICATION_EXIT, (uintptr_t)status};
    call_semihosting(SEMIHOSTING_EXIT, reason);
    for (;;) {
    }
}
