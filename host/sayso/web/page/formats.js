// Encoders of the files that the page saves. A clip is { samples: Int16Array, rate }.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});

function computeCrc32(bytes) {
  let crc = ~0;
  for (const byte of bytes) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ byte) & 255];
  return ~crc >>> 0;
}

const toText = (text) => new TextEncoder().encode(text);
const toUint16 = (...values) => new Uint16Array(values);
const toUint32 = (...values) => new Uint32Array(values);

/** Concatenates typed arrays. WebAssembly hosts are little-endian, as these formats are. */
function joinArrays(...arrays) {
  const joined = new Uint8Array(arrays.reduce((sum, array) => sum + array.byteLength, 0));
  let offset = 0;
  for (const array of arrays) {
    joined.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), offset);
    offset += array.byteLength;
  }
  return joined;
}

export function encodeWav({ samples, rate }) {
  const format = [toUint32(16), toUint16(1, 1), toUint32(rate, 2 * rate), toUint16(2, 16)];
  const header = [toText("RIFF"), toUint32(36 + samples.byteLength), toText("WAVEfmt "), ...format];
  return joinArrays(...header, toText("data"), toUint32(samples.byteLength), samples);
}

/** Returns exported keywords in the format of `sayso words --save`. */
export const encodeKeywordFile = (bytes) => joinArrays(bytes, toUint32(computeCrc32(bytes)));

/** Returns the parts of an uncompressed ZIP archive of `files`, each { path, content, date }. */
export function encodeZip(files) {
  const VERSION = 20;
  const UTF8_NAMES = 1 << 11;
  const entries = [];
  const directory = [];
  let offset = 0;
  for (const { path, content, date } of files) {
    const name = toText(path);
    const time = (date.getHours() << 11) | (date.getMinutes() << 5) | (date.getSeconds() >> 1);
    const day = ((date.getFullYear() - 1980) << 9) | ((date.getMonth() + 1) << 5) | date.getDate();
    const fields = joinArrays(
      toUint16(VERSION, UTF8_NAMES, 0, time, day),
      toUint32(computeCrc32(content), content.length, content.length),
      toUint16(name.length, 0),
    );
    const header = joinArrays(toText("PK\x03\x04"), fields, name);
    const location = [toUint16(0, 0, 0), toUint32(0, offset)];
    directory.push(joinArrays(toText("PK\x01\x02"), toUint16(VERSION), fields, ...location, name));
    entries.push(header, content);
    offset += header.length + content.length;
  }
  const listing = joinArrays(...directory);
  const counts = toUint16(0, 0, files.length, files.length);
  const end = [toText("PK\x05\x06"), counts, toUint32(listing.length, offset), toUint16(0)];
  return [...entries, listing, ...end];
}
