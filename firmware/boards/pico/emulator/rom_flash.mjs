// The boot ROM's flash functions, by their descriptions in the RP2040's data sheet.
import { FLASH, FLASH_BYTES } from './boot_rom.mjs';
import { assertState } from './strictness.mjs';

const RAM = 0x20000000;
const ENTRIES = 0x100; // Each entry is a `bx lr`; its function is emulated just before it.
const TWO_BX_LR = 0x47704770;
const CODES = ['', 'IF', 'EX', 'RE', 'RP', 'FC']; // The first looks up the others.

/** Install the entry points in `chip`, and return the hook to call before each instruction. */
export function installRomFlash(chip) {
  const { core } = chip;
  const { registers } = core;
  let unmapped = false;
  chip.bootrom[0x18 / 4] = ENTRIES | 1;
  chip.bootrom.fill(TWO_BX_LR, ENTRIES / 4, ENTRIES / 4 + CODES.length);

  function getFlashRange(count, alignment) {
    const start = registers[0];
    assertState(unmapped, 'the flash is written while it is mapped');
    assertState((start | count) % alignment === 0, `the range is not ${alignment}-byte aligned`);
    assertState(start + count <= FLASH_BYTES, 'the range lies beyond the flash');
    return chip.flash.subarray(start, start + count);
  }

  const functions = {
    ''() {
      const index = CODES.indexOf(String.fromCharCode(registers[1] & 0xff, registers[1] >> 8));
      registers[0] = index < 0 ? 0 : (ENTRIES + 4 * index) | 1;
    },
    EX() {
      assertState(core.PM, 'interrupts could run from the unmapped flash');
      unmapped = true;
    },
    RE: () => getFlashRange(registers[1], 4096).fill(0xff),
    RP() {
      assertState(registers[1] >= RAM, 'the data to program lies in the unmapped flash');
      const bytes = getFlashRange(registers[2], 256);
      bytes.forEach((old, index) => (bytes[index] = old & chip.readUint8(registers[1] + index)));
    },
    FC: () => (unmapped = false),
  };

  return () => {
    if (core.PC < FLASH) functions[CODES[(core.PC - ENTRIES) / 4]]?.();
    else if (unmapped) assertState(core.PC >= RAM, 'code runs from the unmapped flash');
  };
}
