"""Flashing through a boot loader's USB mass-storage drive."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from sayso.base.errors import SaysoError
from sayso.targets.boards import Board

REMOUNT_TIMEOUT_SECONDS = 20.0
"""Timeout for DAPLink to remount its drive and report the programming status."""

RP2350_BOARD_IDS = ("RP2350",)
"""The `Board-ID` in the INFO_UF2.TXT of a Pico 2."""

_FAT_TYPE = re.compile(r".*fat.*|msdos|lifs|fuseblk", re.IGNORECASE)


def get_drive_ids(board: Board) -> list[str]:
    """Return the identifiers by which `is_drive` recognizes the drive of `board`."""
    return board.uf2_board_ids.split() if board.uf2_board_ids else [str(board.usb_drive)]


def find_drives(drive_ids: Sequence[str]) -> list[Path]:
    # Without `all`, psutil drops the drives that macOS mounts in user space. With it, it lists
    # network mounts too, and accessing one of those can block.
    partitions = psutil.disk_partitions(all=True)
    mounts = (Path(entry.mountpoint) for entry in partitions if _FAT_TYPE.fullmatch(entry.fstype))
    return [directory for directory in mounts if is_drive(directory, drive_ids)]


def is_drive(directory: Path, drive_ids: Sequence[str]) -> bool:
    """Identify the drive by the boot loader's files, since Windows mount points have no label."""
    info = directory / "INFO_UF2.TXT"
    try:
        if info.is_file():
            return any(f"Board-ID: {name}".encode() in info.read_bytes() for name in drive_ids)
        # DAPLink, on a micro:bit.
        has_page = any((directory / f"{name}.HTM").is_file() for name in drive_ids)
        return has_page and (directory / "DETAILS.TXT").is_file()
    except OSError:
        return False


def require_softdevice(drive: Path, board: Board) -> None:
    """Reject a boot loader that would start the application elsewhere than at `flash_start`.

    It starts the application where its SoftDevice ends, and does not protect the SoftDevice.
    """
    info = (drive / "INFO_UF2.TXT").read_text(encoding="ascii", errors="replace")
    match = re.search(r"SoftDevice: (S\d+) (?:version )?(\d+)\.", info)
    actual = " ".join(match.groups()) if match else "none"
    if actual != board.softdevice:
        raise SaysoError(
            f"{drive}: the board's SoftDevice is {actual}, but the firmware for {board.name} needs "
            f"{board.softdevice}, and nothing was written. Restore the board's factory boot loader"
        )


def copy_to_drive(image: Path, drive: Path, drive_ids: Sequence[str]) -> None:
    """Write `image` in place: the drive is virtual, and programs each block on arrival."""
    try:
        with (drive / image.name).open("wb") as file:
            file.write(image.read_bytes())
            file.flush()
            try:
                os.fsync(file.fileno())
            except OSError:
                # The board resets on the last block, sometimes before acknowledging it.
                if is_drive(drive, drive_ids):
                    raise
    except OSError as error:
        raise SaysoError(f"{drive}: cannot copy the firmware: {error.strerror}") from error


def check_daplink_status(image: Path, drive: Path, drive_ids: Sequence[str]) -> None:
    """Wait for DAPLink to remount `drive` without `image`, and raise if FAIL.TXT is present.

    A timeout is not an error, because not every operating system remounts the drive.
    """
    deadline = time.monotonic() + REMOUNT_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        try:
            if not (drive / image.name).exists() and is_drive(drive, drive_ids):
                if not (drive / "FAIL.TXT").exists():
                    return
                cause = (drive / "FAIL.TXT").read_text(encoding="ascii", errors="replace")
                raise SaysoError(f"{drive}: the board rejected the firmware: {cause.strip()}")
        except OSError:
            pass  # The drive is temporarily unmounted.
        time.sleep(0.1)


def read_details(drive: Path) -> str:
    """Return DAPLink's DETAILS.TXT, which includes its USB serial number, or "" if absent."""
    path = drive / "DETAILS.TXT"
    return path.read_text(encoding="ascii", errors="replace") if path.is_file() else ""
