"""The boards that Sayso builds for, each described once in `firmware/boards/NAME/board.json`."""

import contextlib
import json
import re
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any

from sayso.base.errors import SaysoError, UsageError
from sayso.base.paths import FIRMWARE

BOARD_FILE = "board.json"
NATIVE = "native"

STACK_BYTES = 1024
"""Default stack size, which an application can override. `sayso hil` reports the peak use."""

_HELIUM_CORES = ("cortex-m52", "cortex-m55", "cortex-m85")


@dataclass(frozen=True)
class Board:
    """A chip's core and memory and, if it has a port, how to run and flash it."""

    name: str
    title: str
    core: str
    """GCC's name for the core, such as `cortex-m0` or `rv32imc`, or `native` for the host."""
    clock_hz: int
    flash_bytes: int
    ram_bytes: int
    flash_start: int = 0
    ram_start: int = 0x2000_0000
    core_options: str = ""
    """The extensions that the core omits, in GCC syntax: `+nodsp`, `+nomve`."""
    port: Path | None = None
    """The directory whose C files implement `firmware/boards/port.h`."""
    baud: int = 115_200
    tick_hz: int = 0
    """The rate of `port_ticks`."""
    microphone: bool = False
    wide_microphone: bool = False
    """Whether its port can also sample at 16 kHz."""
    run_from_ram: bool = False
    """Whether the flash is slow, so that start-up copies as much of the program as fits to RAM."""
    word_store_bytes: int = 0
    """The size of the flash region in which the port stores enrolled keywords."""
    qemu_machine: str | None = None
    qemu_tick_hz: int | None = None
    """The rate of `port_ticks` in QEMU, if it differs from `tick_hz`."""
    rp2040js: bool = False
    """Whether rp2040js emulates it."""
    pyocd_target: str | None = None
    usb_drive: str | None = None
    """The volume label of the boot loader's USB drive, if the board has one."""
    daplink_ids: str | None = None
    """The space-separated board IDs that its DAPLink may report. Other IDs are rejected."""
    uf2_family: str | None = None
    """The chip's UF2 family id, such as "0xE48BFF56", if the drive accepts UF2 instead of hex."""
    uf2_board_ids: str | None = None
    """The space-separated prefixes of the drive's `Board-ID`, if that is not `usb_drive`."""
    softdevice: str | None = None
    """The Nordic SoftDevice that ends at `flash_start`: its name and major version, as "S140 7"."""
    flash_page_bytes: int = 0
    """The erase size of `port_flash_erase`, or 0 if the port does not define that function."""

    @property
    def is_native(self) -> bool:
        return self.core == NATIVE

    @property
    def is_riscv(self) -> bool:
        return self.core.startswith("rv32")

    @property
    def has_helium(self) -> bool:
        disabled = self.core_options.split("+")
        return self.core in _HELIUM_CORES and not {"nomve", "nodsp"} & set(disabled)


_TYPES: dict[str, Any] = {f.name: f.type for f in fields(Board) if f.name != "port"}
_REQUIRED_KEYS = [field.name for field in fields(Board) if field.default is MISSING]
_ZERO_ALLOWED_KEYS = ("flash_start", "ram_start", "tick_hz", "word_store_bytes", "flash_page_bytes")
# `core` and `core_options` are passed to the compiler's command line.
_PATTERNS = {
    "core": rf"{NATIVE}|cortex-m[\w.-]+|rv32ima?f?c",
    "core_options": r"(\+[\w.]+)*",
    "uf2_family": r"0[xX][0-9a-fA-F]{1,8}",
    "softdevice": r"S\d+ \d+",
}


def read_board(directory: Path) -> Board:
    """Parse `directory/board.json`. Integers may be strings such as "0x1000"."""
    path = directory / BOARD_FILE
    try:
        stored = {"name": directory.name, **json.loads(path.read_bytes())}
        values = {key: _validate_field(key, value) for key, value in stored.items()}
        if missing := [key for key in _REQUIRED_KEYS if key not in values]:
            raise ValueError(f"it lacks {', '.join(missing)}")
        return Board(**values, port=directory if any(directory.glob("*.c")) else None)
    except (OSError, TypeError, ValueError) as error:
        raise SaysoError(f"{path}: not a board description: {error}") from error


def _validate_field(key: str, value: Any) -> Any:
    if key not in _TYPES:
        raise ValueError(f"unknown key '{key}'; the keys are {', '.join(_TYPES)}")
    expected_type = _TYPES[key]
    if isinstance(value, str) and isinstance(0, expected_type):
        with contextlib.suppress(ValueError):
            value = int(value, 0)
    valid = isinstance(value, expected_type) and isinstance(value, bool) == (expected_type is bool)
    if valid and type(value) is int:
        valid = (0 if key in _ZERO_ALLOWED_KEYS else 1) <= value < 1 << 32
    if valid and key == "flash_page_bytes" and value:
        valid = value >= 32 and value.bit_count() == 1
    if valid and key in _PATTERNS and value is not None:
        valid = bool(re.fullmatch(_PATTERNS[key], value))
    if not valid:
        raise ValueError(f"{key} cannot be {json.dumps(value)}")
    return value


def serialize_board(board: Board) -> str:
    """Serialize `board` to the `board.json` text that `read_board` parses."""
    return json.dumps({key: value for key, value in asdict(board).items() if key != "port"})


def list_boards() -> list[Board]:
    """Return the built-in boards, sorted by name."""
    return [read_board(path.parent) for path in sorted(FIRMWARE.glob(f"boards/*/{BOARD_FILE}"))]


def get_board(board: str | Board) -> Board:
    """Return the built-in board named `board` (case-insensitive), or read it from a directory."""
    if isinstance(board, Board):
        return board
    built_in = {entry.name: entry for entry in list_boards()}
    if match := built_in.get(board.strip().lower()):
        return match
    if (Path(board) / BOARD_FILE).is_file():
        return read_board(Path(board).resolve())
    raise UsageError(
        f"unknown board '{board}'; give one of {', '.join(built_in)}, or a {BOARD_FILE} directory"
    )
