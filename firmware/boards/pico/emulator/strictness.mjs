// rp2040js runs a peripheral that has no clock, no pin, or is held in reset. A real chip does not.

const RESETS = 0x4000c000;
const RESET_BITS = new Map([
  [0x4004c000, 0], // ADC
  [0x50000000, 2], // DMA
  [0x40014000, 5], // pin functions
  [0x4001c000, 8], // pads
  [0x40028000, 12], // system PLL
  [0x4002c000, 13], // USB PLL
  [0x40054000, 21], // timer
  [0x40034000, 22], // UART0
]);
const PLL_POWER_DOWN = 0x29;
const FUNCTION_UART = 2;

export function assertState(condition, cause) {
  if (!condition) throw new Error(`a real Pico would fail here: ${cause}`);
}

export function holdPeripheralsInReset(chip) {
  const resets = chip.findPeripheral(RESETS);
  for (const [address, bit] of RESET_BITS) {
    resets.reset |= 1 << bit;
    const peripheral = chip.findPeripheral(address);
    const write = peripheral.writeUint32Atomic.bind(peripheral);
    peripheral.writeUint32Atomic = (offset, value, kind) => {
      assertState(!(resets.reset & (1 << bit)), `${peripheral.name} is written while in reset`);
      write(offset, value, kind);
    };
  }
}

export function checkUart(chip, baud) {
  const [uart] = chip.uart;
  assertState(!(chip.pllSys.pwr & PLL_POWER_DOWN), 'the system PLL is off');
  assertState(chip.clocks.periFreq && uart.enabled && uart.txEnabled, 'the UART is off');
  assertState(Math.abs(uart.baudRate / baud - 1) < 0.01, `the UART runs at ${uart.baudRate} baud`);
  assertState(uart.wordLength === 8, 'the UART does not send 8 bits');
  const isUartPin = (pin) => chip.gpio[pin].functionSelect === FUNCTION_UART;
  assertState([0, 1].every(isUartPin), 'GP0 or GP1 is not assigned to the UART');
}

export function checkAdc(chip, channel, rate) {
  const enabledFromUsbPll = 1 << 11;
  assertState(!(chip.pllUsb.pwr & PLL_POWER_DOWN), 'the USB PLL is off');
  assertState(chip.clocks.adcCtrl === enabledFromUsbPll, 'the ADC has no clock');
  assertState(chip.pllUsb.frequency === 48e6, 'the ADC clock is not 48 MHz');
  assertState(48e6 / chip.adc.divider === rate, `the ADC does not sample at ${rate} Hz`);
  assertState(channel === 0, 'the ADC does not read GP26');
  assertState(!chip.gpio[26].pulldownEnabled && !chip.gpio[26].pullupEnabled, 'GP26 has a pull');
}

export function checkRegulatorPin(chip, isPicoW) {
  const isHigh = chip.gpio[23].outputEnable && chip.gpio[23].outputValue;
  if (isPicoW) assertState(!isHigh, 'GP23 is high, which powers the radio of a Pico W');
  else assertState(isHigh, 'GP23 is not high, so the regulator is not in PWM mode');
}
