"""The location of the firmware sources, in a wheel and in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_BUNDLED = _PACKAGE / "_project"

PROJECT = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parents[1]
"""The directory that holds `platformio.ini` and `firmware/`. Treat it as read-only."""

FIRMWARE = PROJECT / "firmware"
