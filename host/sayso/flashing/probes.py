"""Flashing through a debug probe with pyOCD."""

import importlib.util
import subprocess
import sys
from pathlib import Path

from sayso.base.errors import SaysoError


def has_pyocd() -> bool:
    return importlib.util.find_spec("pyocd") is not None


def find_probes(target: str, id_filter: str | None = None) -> list[str]:
    """Return the probe IDs that contain `id_filter`, or else those not built into other boards."""
    from pyocd.core.helpers import ConnectHelper

    probes = ConnectHelper.get_all_connected_probes(blocking=False)
    if id_filter:
        return [p.unique_id for p in probes if id_filter.lower() in p.unique_id.lower()]
    return [
        probe.unique_id
        for probe in probes
        if not (info := probe.associated_board_info) or (info.target or target).startswith(target)
    ]


def load_through_probe(image: Path, target: str, probe: str, pack: Path | None = None) -> None:
    """Program the flash sectors that `image` occupies, and reset the chip."""
    command = [sys.executable, "-m", "pyocd", "load", "--no-wait", "--no-config"]
    command += [f"--target={target}", f"--uid={probe}", "--erase=sector"]
    if pack:  # pyOCD identifies an unpacked pack by its directory.
        path = Path(pack).absolute()
        command.append(f"--pack={path.parent if path.suffix.lower() == '.pdsc' else path}")
    # By default pyOCD would mass-erase a protected chip to unlock it.
    command += ["-Oauto_unlock=false", image.name]
    process = subprocess.run(
        command,
        cwd=image.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        raise SaysoError(
            f"pyOCD could not program the {target}; check its power and its SWD wires:\n"
            + "\n".join(process.stdout.strip().splitlines()[-10:])
        )
