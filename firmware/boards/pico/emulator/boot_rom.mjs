// The UF2 programming and boot sequence of the RP2040's boot ROM, which rp2040js lacks.

export const FLASH = 0x10000000;
export const FLASH_BYTES = 2 * 1024 * 1024;
const LOADER_IN_RAM = 0x20041f00;
const RP2040_FAMILY = 0xe48bff56;
const HAS_FAMILY = 0x2000;

/** Write `uf2` to the flash. An invalid block throws, where the ROM would skip it and hang. */
export function programFlash(chip, uf2) {
  const count = uf2.length / 512;
  for (let index = 0; index < count; index++) {
    const block = uf2.subarray(512 * index, 512 * (index + 1));
    const address = block.readUInt32LE(12);
    const header = [0x0a324655, 0x9e5d5157, HAS_FAMILY, address, 256, index, count, RP2040_FAMILY];
    const valid =
      header.every((word, i) => block.readUInt32LE(4 * i) === word) &&
      block.readUInt32LE(508) === 0x0ab16f30 &&
      address % 256 === 0 &&
      address >= FLASH &&
      address < FLASH + FLASH_BYTES;
    if (!valid) throw new Error(`a Pico would reject block ${index} of the UF2 file`);
    chip.flash.set(block.subarray(32, 32 + 256), address - FLASH);
  }
}

export function bootFromFlash(chip) {
  const loader = chip.flash.subarray(0, 256);
  const crc = computeCrc32Mpeg2(loader.subarray(0, 252));
  if (chip.readUint32(FLASH + 252) !== crc) {
    throw new Error(`the second-stage loader's CRC must be 0x${crc.toString(16)}`);
  }
  loader.forEach((byte, offset) => chip.writeUint8(LOADER_IN_RAM + offset, byte));
  chip.core.SP = LOADER_IN_RAM;
  chip.core.LR = 0;
  chip.core.PC = LOADER_IN_RAM;
}

function computeCrc32Mpeg2(bytes) {
  let crc = 0xffffffff;
  for (const byte of bytes) {
    crc ^= byte << 24;
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc >> 31 ? 0x04c11db7 : 0);
  }
  return crc >>> 0;
}
