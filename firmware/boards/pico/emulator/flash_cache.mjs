// The timing of the RP2040's flash cache, which rp2040js lacks. RP2040 data sheet, "XIP Cache": it
// has 16 kB in two ways. The least recently used line of a set is assumed to be replaced.
const FLASH_START = 0x10000000;
const FLASH_END = 0x11000000;
const LINE_BITS = 3;
const SETS = 1024;
// Estimates: the two 32-bit reads of a line take 80 or 512 cycles on the wires at boot.S's clock.
const QUAD_MISS_CYCLES = 90;
const SINGLE_LINE_MISS_CYCLES = 540;

/** Count the misses of `chip`'s reads from flash, and add their cycles to its core's. */
export function installFlashCache(chip, singleLine) {
  const missCycles = singleLine ? SINGLE_LINE_MISS_CYCLES : QUAD_MISS_CYCLES;
  const newer = new Int32Array(SETS);
  const older = new Int32Array(SETS);
  let stallCycles = 0;
  const cache = {
    misses: 0,
    /** Return the cycles of the misses since the last call. */
    takeStallCycles() {
      const cycles = stallCycles;
      stallCycles = 0;
      chip.core.cycles += cycles;
      return cycles;
    },
  };

  function accessLine(line) {
    const set = line % SETS;
    if (newer[set] === line) return;
    if (older[set] !== line) {
      cache.misses++;
      stallCycles += missCycles;
    }
    older[set] = newer[set];
    newer[set] = line;
  }

  for (const method of ['readUint8', 'readUint16', 'readUint32']) {
    const read = chip[method].bind(chip);
    chip[method] = (address) => {
      if (address >= FLASH_START && address < FLASH_END) accessLine(address >>> LINE_BITS);
      return read(address);
    };
  }
  return cache;
}
