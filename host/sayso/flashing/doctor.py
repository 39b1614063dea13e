"""The checks of `sayso doctor`: a board's measurements, compared with their limits."""

import math
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from sayso.link.service import Diagnostics, FirmwareDescription, ServiceClient, connect_service
from sayso.targets.cost_model import MAX_LOAD
from sayso.toolchain.known_answer import NO_ANSWER, TEST_SECONDS

_FULL_SCALE = 32768
_CLOCK_READINGS = 3
_MAX_CLOCK_ERROR = 0.02
_MAX_RATE_ERROR = 0.02
_MAX_OFFSET = 0.8
_MAX_CLIPPED_FRACTION = 0.001
_MAX_NOISE_DBFS = -40.0
_MIN_LEVEL_DBFS = -55.0
_MIN_SPEECH_RISE_DB = 12.0

CheckStatus = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Check:
    name: str
    status: CheckStatus
    value: float | None
    """The measurement, in the unit that docs/doctor.md gives for the check."""
    summary: str
    advice: str = ""


@dataclass(frozen=True)
class Diagnosis:
    host: str
    """The versions of Sayso and Python, and the operating system."""
    board: str
    app: str
    model_id: str
    baud: int
    stack_peak_bytes: int
    max_model_bytes: int
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.status != "failed" for check in self.checks)


@dataclass(frozen=True)
class ClockReading:
    """The board's timer, read between two times on the host's clock, in seconds."""

    ticks: int
    request_time: float
    reply_time: float


def doctor(
    port: str, *, baud: int | None = None, on_note: Callable[[str], None] = lambda text: None
) -> Diagnosis:
    """Test the board on `port`. `on_note` is called when the user should speak."""
    with connect_service(port, baud) as client:
        has_microphone = client.describe_firmware().app != "hil"
        first_reading = _read_clock(client)
        prompt = " If the board has a microphone, say a few words now, with a pause."
        on_note(f"Testing for {TEST_SECONDS} s.{prompt * has_microphone}")
        diagnostics = client.run_diagnostics()
        last_reading = _read_clock(client)
        firmware = client.describe_firmware()
        baud = client.port.baudrate
    return Diagnosis(
        host=f"sayso {version('sayso')}, Python {platform.python_version()}, {platform.platform()}",
        board=firmware.board,
        app=firmware.app,
        model_id=f"{firmware.model_id:08x}",
        baud=baud,
        stack_peak_bytes=firmware.stack_peak_bytes,
        max_model_bytes=firmware.max_model_bytes,
        checks=[
            check_clock(first_reading, last_reading, firmware.tick_hz),
            *check_diagnostics(diagnostics, firmware),
        ],
    )


def _read_clock(client: ServiceClient) -> ClockReading:
    """Return the reading with the shortest round trip of several."""
    readings = []
    for _ in range(_CLOCK_READINGS):
        request_time = time.perf_counter()
        ticks = client.describe_firmware().ticks
        readings.append(ClockReading(ticks, request_time, time.perf_counter()))
    return min(readings, key=lambda reading: reading.reply_time - reading.request_time)


def check_clock(first: ClockReading, last: ClockReading, tick_hz: int) -> Check:
    ticks = (last.ticks - first.ticks) % 2**32
    min_hz = ticks / (last.reply_time - first.request_time)
    max_hz = ticks / (last.request_time - first.reply_time)
    measured_hz = (min_hz + max_hz) / 2
    return _make_check(
        "clock",
        measured_hz,
        f"timer at {measured_hz / 1e6:.3f} ± {(max_hz - min_hz) / 2e6:.3f} MHz, "
        f"expected {tick_hz / 1e6:g}",
        failure=(
            max_hz < tick_hz * (1 - _MAX_CLOCK_ERROR) or min_hz > tick_hz * (1 + _MAX_CLOCK_ERROR),
            "Check the crystal, the port's clock set-up and tick_hz in board.json. "
            "An emulator does not keep real time.",
        ),
    )


def check_diagnostics(result: Diagnostics, firmware: FirmwareDescription) -> Iterator[Check]:
    yield _check_answer(result)
    load = result.busy_ticks / firmware.tick_hz / (result.test_samples / firmware.sample_rate)
    advice = "Train a smaller model, with --board or --size."
    yield _make_check(
        "load",
        load,
        f"{load:.0%} of the processor's time on continuous sound",
        failure=(load >= 1, f"The board cannot keep up. {advice}"),
        warning=(load > MAX_LOAD, f"Little time is left. {advice}"),
    )
    if not result.microphone_rate_hz:
        yield Check("microphone", "skipped", None, f"this {firmware.app} firmware samples none")
    elif not result.microphone_samples:
        advice = "The port's ADC or PDM, its DMA or its interrupt is not running."
        yield Check("microphone", "failed", None, "no samples arrived", advice)
    else:
        yield from _check_sampling(result, firmware)
        yield from _check_signal(result)


def _check_answer(result: Diagnostics) -> Check:
    if result.expected_answer == NO_ANSWER:
        return Check("known answer", "skipped", None, "the host stored none for this model")
    return _make_check(
        "known answer",
        None,
        f"{result.answer:08x} on the board, {result.expected_answer:08x} on the host",
        failure=(
            result.answer != result.expected_answer,
            "The engine computes differently here: suspect the compiler, the flash's wait states, "
            "the RAM or the stack. Please report this.",
        ),
    )


def _check_sampling(result: Diagnostics, firmware: FirmwareDescription) -> Iterator[Check]:
    nominal_hz = result.microphone_rate_hz
    expected_samples = result.test_samples * nominal_hz // firmware.sample_rate
    if result.microphone_samples < expected_samples:
        summary = f"sampling stopped after {result.microphone_samples:,} samples"
        yield Check("sample rate", "failed", None, summary, "The port does not restart its DMA.")
    elif result.overruns or not result.timed_ticks:
        yield Check("sample rate", "skipped", None, "not measurable while the board lags")
    else:
        measured_hz = result.timed_samples / result.timed_ticks * firmware.tick_hz
        yield _make_check(
            "sample rate",
            measured_hz,
            f"{measured_hz:,.0f} Hz by the board's timer, expected {nominal_hz:,}",
            failure=(
                abs(measured_hz / nominal_hz - 1) > _MAX_RATE_ERROR,
                "Check the port's sampling clock and its converter's rate.",
            ),
        )
    yield _make_check(
        "dropped samples",
        result.overruns,
        f"{result.overruns} blocks lost",
        failure=(result.overruns > 0, "The model is too slow, or interrupts are masked too long."),
    )


def _check_signal(result: Diagnostics) -> Iterator[Check]:
    if result.offset is None:
        yield Check("offset", "skipped", None, "the port does not report it")
    else:
        offset = result.offset / _FULL_SCALE
        yield _make_check(
            "offset",
            offset,
            f"{offset:+.0%} of the way from the input's centre to its limit",
            failure=(
                abs(offset) > _MAX_OFFSET,
                "The input is near a supply rail. Check the microphone's power, bias and wiring.",
            ),
        )
    if not result.max_power:
        advice = (
            "The input is constant. Check that there is a microphone, and its power and wiring."
        )
        yield Check("level", "failed", None, "every sample is zero", advice)
        return
    noise, level = _to_dbfs(result.min_power), _to_dbfs(result.max_power)
    yield _make_check(
        "noise",
        noise,
        f"{noise:.0f} dBFS in the quietest block",
        warning=(
            noise > _MAX_NOISE_DBFS,
            "Test again in a quiet room. If it stays high, look for hum, a floating input or "
            "too much gain.",
        ),
    )
    is_clipping = result.clipped_samples > _MAX_CLIPPED_FRACTION * result.microphone_samples
    if is_clipping:
        advice = "The signal clips. Lower the gain, or speak from further away."
    elif level - noise < _MIN_SPEECH_RISE_DB:
        advice = "Nothing rose above the noise. If you spoke, check the microphone and its wiring."
    else:
        advice = "The signal is weak. Raise the gain." * (level < _MIN_LEVEL_DBFS)
    summary = f"{level:.0f} dBFS in the loudest block; peak {result.peak:,} of {_FULL_SCALE:,}"
    yield _make_check("level", level, summary, warning=(bool(advice), advice))


def _to_dbfs(power: int) -> float:
    return 10 * math.log10(max(power, 1) / _FULL_SCALE**2)


def _make_check(
    name: str,
    value: float | None,
    summary: str,
    failure: tuple[bool, str] = (False, ""),
    warning: tuple[bool, str] = (False, ""),
) -> Check:
    """`failure` and `warning` are each a condition and the advice to give if it holds."""
    if failure[0]:
        return Check(name, "failed", value, summary, failure[1])
    if warning[0]:
        return Check(name, "warning", value, summary, warning[1])
    return Check(name, "ok", value, summary)
