// A Pico in rp2040js, with UART0 on standard input and output.
//
//   node run.mjs FIRMWARE.uf2 --baud N [--adc FILE --adc-rate HZ [--slowdown N]] [--flash FILE]
//                [--pico-w] [--single-line-flash]
//
// With --adc, the file's 16-bit values are what the ADC converts, and the run ends with them. Time
// then follows the core's cycles, each made N times longer by --slowdown, and the UART's baud rate.
// The cycles include the misses of the flash cache.
// Without it, an instruction takes a microsecond and nothing else takes time, so the chip's timer
// counts instructions. With --flash, that file persists the flash between runs.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { ConsoleLogger, LogLevel, RP2040 } from 'rp2040js';
import { bootFromFlash, programFlash } from './boot_rom.mjs';
import { installFlashCache } from './flash_cache.mjs';
import { installRomFlash } from './rom_flash.mjs';
import { checkAdc, checkRegulatorPin, checkUart, holdPeripheralsInReset } from './strictness.mjs';

const STEPS_PER_POLL = 100_000;
const UART_FIFO_BYTES = 32;
const VSYS_CHANNEL = 3;
const VSYS_CODES = { pico: 2000, picoW: 28 };
const SSI = 0x18000000;
const QUAD_ENABLED = 0x02;

const STRING = { type: 'string' };
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    baud: STRING,
    adc: STRING,
    'adc-rate': STRING,
    slowdown: STRING,
    flash: STRING,
    'pico-w': { type: 'boolean', default: false },
    'single-line-flash': { type: 'boolean', default: false },
  },
});
const baud = Number(options.baud);
const slowdown = Number(options.slowdown ?? 1);
const timed = options.adc !== undefined;

const chip = new RP2040();
const { adc, clock, core } = chip;
const [uart] = chip.uart;
const handleRomCall = installRomFlash(chip);
const singleLineFlash = options['single-line-flash'];
const cache = timed ? installFlashCache(chip, singleLineFlash) : null;
let input = Buffer.alloc(0);
let inputEnded = false;
let onInput = () => {};
let output = [];
let lineFreeAt = 0;
let exitStatus = null;

function connectUart() {
  process.stdin.on('data', (bytes) => {
    input = Buffer.concat([input, bytes]);
    onInput();
  });
  process.stdin.on('close', () => {
    inputEnded = true;
    onInput();
  });
  uart.onByte = (byte) => {
    checkUart(chip, baud);
    output.push(byte);
    if (timed) {
      // The time that the firmware would spend waiting for space in the FIFO.
      const byteNanos = 10e9 / baud;
      lineFreeAt = Math.max(lineFreeAt, clock.nanos) + byteNanos;
      clock.tick(Math.max(0, lineFreeAt - UART_FIFO_BYTES * byteNanos - clock.nanos));
    }
  };
}

function connectAdc() {
  const values = readFileSync(options.adc);
  const convert = adc.onADCRead;
  let offset = 0;
  adc.onADCRead = (channel) => {
    if (channel === VSYS_CHANNEL && offset === 0) return convert(channel);
    if (offset === 0) {
      checkAdc(chip, channel, Number(options['adc-rate']));
      checkRegulatorPin(chip, options['pico-w']);
    }
    if (offset >= values.length) {
      exitStatus = 0;
      return;
    }
    adc.channelValues[channel] = values.readUInt16LE(offset);
    offset += 2;
    convert(channel);
  };
}

function feedUart() {
  let count = 0;
  while (uart.enabled && count < input.length && !uart.rxFIFO.full) uart.feedByte(input[count++]);
  input = input.subarray(count);
}

/** Run up to STEPS_PER_POLL steps. Return false if only input can wake the core. */
function runInstructions() {
  for (let step = 0; step < STEPS_PER_POLL && exitStatus === null; step++) {
    // rp2040js would sleep through an interrupt that was pending before the WFI.
    if (core.waiting && !(core.pendingInterrupts & core.enabledInterrupts)) {
      if (!timed) return false;
      clock.tick(clock.nanosToNextAlarm);
    } else {
      core.waiting = false;
      handleRomCall();
      const cycles = core.executeInstruction() + (cache?.takeStallCycles() ?? 0);
      clock.tick(timed ? (cycles * slowdown * 1e9) / chip.clkSys : 1000);
    }
  }
  return true;
}

async function main() {
  chip.logger = new ConsoleLogger(LogLevel.Error, true);
  // Semihosting's exit call, the only one that the firmware makes.
  chip.onBreak = () => (exitStatus = chip.readUint32(core.registers[1] + 4));
  chip.findPeripheral(SSI).dr0 = singleLineFlash ? 0 : QUAD_ENABLED; // The flash's status.
  holdPeripheralsInReset(chip);
  if (options.flash && existsSync(options.flash)) chip.flash.set(readFileSync(options.flash));
  programFlash(chip, readFileSync(positionals[0]));
  bootFromFlash(chip);
  connectUart();
  adc.channelValues[VSYS_CHANNEL] = options['pico-w'] ? VSYS_CODES.picoW : VSYS_CODES.pico;
  if (timed) connectAdc();

  while (exitStatus === null) {
    feedUart();
    const awake = runInstructions();
    if (output.length) {
      await new Promise((written) => process.stdout.write(Buffer.from(output), written));
      output = [];
    }
    if (awake || input.length) await setImmediate();
    else if (inputEnded) exitStatus = 0;
    else await new Promise((arrived) => (onInput = arrived));
  }
  if (options.flash) writeFileSync(options.flash, chip.flash);
  if (timed) console.error(`misses=${cache.misses} cycles=${core.cycles}`);
  return exitStatus;
}

process.exit(
  await main().catch((error) => {
    console.error(error.message);
    return 1;
  }),
);
