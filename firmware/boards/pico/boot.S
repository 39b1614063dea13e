/* The second-stage loader. The boot ROM copies these 256 bytes from the start of flash to RAM,
 * checks their CRC and runs them. They map the flash into memory and enter the vector table that
 * follows. Registers: RP2040 data sheet, chapter SSI. Commands: W25Q16JV data sheet.
 *
 * Templates exceed the 16 kB cache and are read again for every frame, so reads use all four data
 * lines if the flash has them enabled, as a Pico's has from the factory. Any other flash gets the
 * serial read that every chip supports. Nothing is ever written to the flash. */
    .syntax unified
    .thumb

    .equ SSI, 0x18000000
    .equ SSI_FORMAT, 0x00
    .equ SSI_EXTRA_FRAMES, 0x04
    .equ SSI_ENABLE, 0x08
    .equ SSI_DIVIDER, 0x14
    .equ SSI_STATUS, 0x28
    .equ SSI_DATA, 0x60
    .equ SSI_TIMING, SSI + 0xF0 /* The next word is SPI_CTRLR0, the read mode. */
    .equ STATUS_BUSY, 1 << 0
    .equ STATUS_ALL_SENT, 1 << 2

    .equ EXCHANGE_BYTES, 7 << 16
    .equ READ_WORDS, 31 << 16 | 3 << 8
    .equ READ_WORDS_QUAD, READ_WORDS | 2 << 21

    .equ READ_STATUS_2, 0x35
    .equ QUAD_ENABLED, 1 << 1
    .equ READ, 0x03
    .equ READ_QUAD, 0xEB
    .equ CONTINUOUS_READ, 0xA0 /* Mode bits after the address: the next read has no command. */

    .equ COMMAND_BYTE, 2 << 8
    .equ QUAD_ADDRESS, 8 << 2 | 4 << 11 /* 24 bits and 8 mode bits, then 4 dummy cycles. */
    .equ MODE_SERIAL, READ << 24 | COMMAND_BYTE | 6 << 2
    .equ MODE_FIRST_QUAD, COMMAND_BYTE | QUAD_ADDRESS | 1
    .equ MODE_CONTINUOUS_QUAD, CONTINUOUS_READ << 24 | QUAD_ADDRESS | 2

    .equ FLASH_PADS, 0x40020004 /* The clock's, then the four data lines'. */
    .equ PAD_8_MA_FAST, 0x21
    .equ PAD_SCHMITT, 1 << 1

    .equ VECTORS, 0x10000100
    .equ VECTOR_TABLE_OFFSET, 0xE000ED08

    .section .boot, "ax"
    push {r4-r6, lr}
    /* Fast slew rate and no input delay, for 62.5 MHz. */
    ldr r0, =FLASH_PADS
    movs r1, #PAD_8_MA_FAST
    stmia r0!, {r1}
    ldr r1, [r0]
    movs r2, #PAD_SCHMITT
    bics r1, r2
    .rept 4
    stmia r0!, {r1}
    .endr

    ldr r4, =SSI
    ldr r5, =SSI_TIMING
    movs r6, #4 /* 31.25 MHz once the system clock is up: the serial read allows 50. */
    ldr r0, =EXCHANGE_BYTES
    ldr r1, =MODE_SERIAL
    bl configure_ssi
    movs r0, #READ_STATUS_2
    bl send_two_frames
    ldr r2, [r4, #SSI_DATA] /* Discard the byte received during the command. */
    ldr r2, [r4, #SSI_DATA]
    cmp r2, #0xFF /* No response: this flash has no such register. */
    beq use_serial_read
    movs r3, #QUAD_ENABLED
    tst r2, r3
    beq use_serial_read

    movs r6, #2
    ldr r0, =READ_WORDS_QUAD
    ldr r1, =MODE_FIRST_QUAD
    bl configure_ssi
    movs r0, #READ_QUAD
    movs r1, #CONTINUOUS_READ
    bl send_two_frames
    ldr r0, =READ_WORDS_QUAD
    ldr r1, =MODE_CONTINUOUS_QUAD
    b enable_xip
use_serial_read:
    ldr r0, =READ_WORDS
    ldr r1, =MODE_SERIAL
enable_xip:
    bl configure_ssi
    pop {r4-r6}
    pop {r0}
    cmp r0, #0 /* The ROM leaves no return address. flash.c calls a copy, which must return. */
    beq start_application
    bx r0
start_application:
    ldr r0, =VECTORS
    ldr r1, =VECTOR_TABLE_OFFSET
    str r0, [r1]
    ldr r1, [r0]
    ldr r0, [r0, #4]
    msr msp, r1
    bx r0

/* Set the frame format r0, the read mode r1 and the clock divider r6, and flush the FIFOs. */
configure_ssi:
    movs r2, #0
    str r2, [r4, #SSI_ENABLE]
    str r2, [r4, #SSI_EXTRA_FRAMES]
    str r6, [r4, #SSI_DIVIDER]
    str r0, [r4, #SSI_FORMAT]
    str r1, [r5, #4]
    movs r2, #1
    str r2, [r5] /* Sample a cycle late, to allow for the round-trip delay. */
    str r2, [r4, #SSI_ENABLE]
    bx lr

/* Send r0 and r1 as one transfer, and wait for its completion. */
send_two_frames:
    str r0, [r4, #SSI_DATA]
    str r1, [r4, #SSI_DATA]
    movs r3, #STATUS_ALL_SENT | STATUS_BUSY
1:  ldr r2, [r4, #SSI_STATUS]
    ands r2, r3
    cmp r2, #STATUS_ALL_SENT
    bne 1b
    bx lr

    .ltorg
    .org 252
    /* CRC-32/MPEG-2 of all the above. After a change, the emulator prints the new value. */
    .word 0xBC2A4DCA
