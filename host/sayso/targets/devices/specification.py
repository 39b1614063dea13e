"""Parser for the specification of a chip with no CMSIS pack: `core=rv32imc,clock=160MHz,...`."""

import re
import unicodedata
from decimal import Decimal

from sayso.base.errors import UsageError
from sayso.targets.boards import Board
from sayso.targets.devices.chips import CORES

EXAMPLE = "core=cortex-m4,clock=64MHz,flash=256kB,ram=64kB"

_RISCV_CORES = ("rv32imc", "rv32imac", "rv32imafc")
_OPTIONS = {"cortex-m33": "nodsp", "cortex-m35p": "nodsp", "cortex-m55": "nomve"}
_HZ_UNITS = {"": 1, "hz": 1, "khz": 10**3, "mhz": 10**6, "ghz": 10**9, "k": 10**3, "m": 10**6}
_SIZE_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: size
    for prefix, size in (("k", 2**10), ("m", 2**20))
    for suffix in ("", "b", "ib")
}
_REQUIRED_KEYS = ("core", "clock", "flash", "ram")
_KEYS = (*_REQUIRED_KEYS, "flash_start", "ram_start", "name")
# A smaller value indicates a missing unit.
_MIN_VALUES = {"clock": 100_000, "flash": 4096, "ram": 2048}


def parse_device_spec(text: str) -> Board:
    try:
        values = _parse_fields(unicodedata.normalize("NFKC", text))
        core, options = _parse_core(values["core"])
        board = Board(
            name=values.get("name", core),
            title=values.get("name", core),
            core=core,
            core_options=options,
            clock_hz=_parse_value("clock", values["clock"], _HZ_UNITS),
            flash_bytes=_parse_value("flash", values["flash"], _SIZE_UNITS),
            ram_bytes=_parse_value("ram", values["ram"], _SIZE_UNITS),
            flash_start=_parse_value("flash_start", values.get("flash_start", "0"), _SIZE_UNITS),
            ram_start=_parse_value("ram_start", values.get("ram_start", "0x20000000"), _SIZE_UNITS),
            # Flashing to a guessed address could overwrite a boot loader.
            pyocd_target=values.get("name") if "flash_start" in values else None,
        )
        _check_layout(board)
    except ValueError as error:
        raise UsageError(f"--device: {error}. Describe a chip as in {EXAMPLE}") from error
    return board


def _parse_fields(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    leading_text, *parts = re.split(r"[\s,;]*\b([A-Za-z_-]+)\s*=\s*", text.strip().strip("'\",; "))
    if leading_text:
        raise ValueError(f"'{leading_text}' has no key")
    for raw_key, value in zip(parts[::2], parts[1::2], strict=True):
        key = raw_key.lower().replace("-", "_")
        if key not in _KEYS:
            raise ValueError(f"unknown key '{raw_key}'; the keys are {', '.join(_KEYS)}")
        if key in values or not value:
            raise ValueError(f"{key} needs exactly one value")
        values[key] = value
    if missing := [key for key in _REQUIRED_KEYS if key not in values]:
        raise ValueError(f"missing {', '.join(missing)}")
    return values


def _parse_core(text: str) -> tuple[str, str]:
    name, _, option = re.sub(r"m0\+", "m0plus", text.lower()).partition("+")
    name = re.sub(r"^(cortex[\s_-]*)?m", "cortex-m", name)
    name = {"cortex-m52": "cortex-m55", "cortex-m85": "cortex-m55"}.get(name, name)
    known_cores = [*dict.fromkeys(CORES.values()), *_RISCV_CORES]
    if name not in known_cores:
        raise ValueError(f"unknown core '{text}'; the cores are {', '.join(known_cores)}")
    if option and option != _OPTIONS.get(name):
        raise ValueError(f"{name} has no option +{option}")
    return name, f"+{option}" if option else ""


def _parse_value(key: str, text: str, units: dict[str, int]) -> int:
    if re.fullmatch(r"0x[0-9a-f]{1,8}", text.lower()):
        value = int(text, 16)
    else:
        match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*([a-z]*)", text.lower())
        if not match or match[2] not in units:
            raise ValueError(f"{key} cannot be '{text}'")
        value = round(Decimal(match[1]) * units[match[2]])
    if not _MIN_VALUES.get(key, 0) <= value < 1 << 32:
        raise ValueError(f"{key} cannot be '{text}'; is its unit right?")
    return value


def _check_layout(board: Board) -> None:
    flash_end, ram_end = board.flash_start + board.flash_bytes, board.ram_start + board.ram_bytes
    if max(flash_end, ram_end) > 1 << 32:
        raise ValueError("its memory ends beyond 32-bit addresses")
    if board.flash_start < ram_end and board.ram_start < flash_end:
        raise ValueError("its flash and RAM overlap; give flash_start and ram_start")
