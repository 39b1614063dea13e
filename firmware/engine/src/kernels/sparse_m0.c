/* A sparse block for cores with only 16-bit Thumb. */
#include "sparse.h"

#ifdef SAYSO_KERNELS_M0

#include "assembly.h"

/* r8 is the shift, r9 the column's size, r10 its offset, r11 the next entry, r12 the input's end
 * and lr the sum. r5 is the filtered value, r4 the older taps and r2 the older inputs. */
SAYSO_ASSEMBLY static void filter_inputs(SAYSO_ARG uint32_t *history, SAYSO_ARG const int8_t *in,
                                         SAYSO_ARG sayso_sparse_vector *out,
                                         SAYSO_ARG const sayso_filter_job *job) {
    UNIFIED(".macro outer_bytes\n"
            "  uxtb r6, r2\n"
            "  sxtb r7, r4\n"
            "  muls r6, r7\n"
            "  adds r5, r6\n"
            "  lsrs r6, r2, #24\n"
            "  asrs r7, r4, #24\n"
            "  muls r6, r7\n"
            "  adds r5, r6\n"
            ".endm\n"

            ENTER "  ldm r3, {r3-r6}\n"
            "  mov r8, r4\n  mov r9, r5\n  mov r12, r6\n"
            "  adds r2, #8\n"
            "  mov r11, r2\n"
            "  movs r2, #0\n"
            "  mov r10, r2\n  mov lr, r2\n"
            "1:ldm r3!, {r4, r5}\n"
            "  ldr r2, [r0]\n"
            "  ldrb r6, [r1]\n"
            "  adds r1, #1\n"
            "  lsls r7, r2, #8\n"
            "  orrs r7, r6\n"
            "  stm r0!, {r7}\n"
            "  asrs r7, r5, #16\n"
            "  muls r6, r7\n"
            "  sxth r5, r5\n"
            "  adds r5, r6\n"
            "  outer_bytes\n"
            "  rev16 r2, r2\n"
            "  rev16 r4, r4\n"
            "  outer_bytes\n"
            "  mov r6, r8\n"
            "  asrs r5, r6\n"
            "  cmp r5, #0\n"
            "  ble 3f\n"
            "  cmp r5, #31\n"
            "  ble 2f\n"
            "  movs r5, #31\n"
            "2:mov r4, r10\n"
            "  mov r6, r11\n"
            "  stm r6!, {r4, r5}\n"
            "  mov r11, r6\n"
            "  add lr, r5\n"
            "3:add r10, r9\n"
            "  cmp r1, r12\n"
            "  bne 1b\n"
            "  ldr r0, [sp, #24]\n"
            "  mov r1, r11\n"
            "  subs r1, r0\n"
            "  lsrs r1, #3\n"
            "  subs r1, #1\n"
            "  mov r2, lr\n"
            "  stm r0!, {r1, r2}\n" LEAVE ".purgem outer_bytes\n");
}

void sayso_apply_sparse_filter(const sayso_layer *layer, uint32_t *history, const int8_t *in,
                               sayso_sparse_vector *out) {
    const sayso_filter_job job = sayso_create_filter_job(layer, in);
    filter_inputs(history, in, out, &job);
}

/* Eight rows at a time, in the halves of r8-r11; see sparse_portable.c. r1 is the next entry, r12
 * the entries' end, r2 the mask, r3 the next dot and lr the dots' end. */
SAYSO_ASSEMBLY void sayso_multiply_sparse(SAYSO_ARG const int8_t *weights,
                                          SAYSO_ARG const sayso_sparse_vector *vector,
                                          SAYSO_ARG size_t outputs, SAYSO_ARG int32_t *dots) {
    UNIFIED(".macro store_pair sum, row\n"
            "  uxth r6, \\sum\n"
            "  subs r6, r7\n"
            "  str r6, [r3, #4 * \\row]\n"
            "  lsrs r6, \\sum, #16\n"
            "  subs r6, r7\n"
            "  str r6, [r3, #4 * (\\row + 4)]\n"
            ".endm\n"

            ENTER "  lsls r2, #2\n"
            "  adds r2, r3\n"
            "  mov lr, r2\n"
            "  ldm r1!, {r4, r5}\n"
            "  lsls r4, #3\n"
            "  adds r4, r1\n"
            "  mov r12, r4\n"
            "  lsls r5, #3\n"
            "  push {r1, r5}\n"
            "  ldr r2, =0x000F000F\n"
            "1:movs r4, #0\n"
            "  mov r8, r4\n  mov r9, r4\n  mov r10, r4\n  mov r11, r4\n"
            "  ldr r1, [sp]\n"
            "2:.rept 2\n"
            "    ldm r1!, {r4, r5}\n"
            "    ldr r4, [r0, r4]\n"
            "    .irp sum, 9, 10, 11\n"
            "      lsrs r6, r4, #4 * (\\sum - 8)\n"
            "      ands r6, r2\n"
            "      muls r6, r5\n"
            "      add r\\sum, r6\n"
            "    .endr\n"
            "    muls r4, r5\n"
            "    add r8, r4\n"
            "  .endr\n"
            "  cmp r1, r12\n"
            "  bne 2b\n"
            "  ldr r7, [sp, #4]\n"
            "  mov r4, r8\n"
            "  .irp sum, 9, 10, 11\n"
            "    mov r5, r\\sum\n"
            "    store_pair r5, (\\sum-8)\n"
            "    lsls r5, #4 * (\\sum - 8)\n"
            "    subs r4, r5\n"
            "  .endr\n"
            "  store_pair r4, 0\n"
            "  adds r0, #4\n"
            "  adds r3, #32\n"
            "  cmp r3, lr\n"
            "  bne 1b\n"
            "  add sp, #8\n" LEAVE ".ltorg\n"
            ".purgem store_pair\n");
}

#endif
