"""Running PlatformIO with no registry, no telemetry and no change to the user's configuration."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from sayso.base.files import write_file_atomically

OFFLINE_SETTINGS = {"enable_telemetry": "no", "check_platformio_interval": "99999"}

_WELCOME_BANNER = re.compile(r"\*+\nIf you like PlatformIO.*?\n\*+\n", re.DOTALL)


def initialize_project(project: Path) -> None:
    """Recreate the core directory of `project`, with the SCons package from platformio.ini."""
    from platformio.dependencies import get_core_dependencies

    # A core directory from another PlatformIO version would trigger an online upgrade.
    core = project / ".pio" / "core"
    shutil.rmtree(core, ignore_errors=True)
    # The package is a shim for pip's SCons, labeled with the version that PlatformIO requires.
    package = {"name": "tool-scons", "version": get_core_dependencies()["tool-scons"].lstrip("~^")}
    write_file_atomically(core / "scons" / "package.json", json.dumps(package))
    write_file_atomically(
        core / "scons" / "scons.py", "import SCons.Script\n\nSCons.Script.main()\n"
    )


def run_platformio(project: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run `pio` in an initialized `project`. The result's `stdout` includes stderr."""
    # The user's own PLATFORMIO_CORE_DIR or _BUILD_FLAGS are meant for other projects.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PLATFORMIO_")
    }
    for name, value in OFFLINE_SETTINGS.items():
        environment[f"PLATFORMIO_SETTING_{name.upper()}"] = value
    process = subprocess.run(
        [sys.executable, "-m", "platformio", *arguments],
        cwd=project,
        env=environment | {"LC_MESSAGES": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    process.stdout = _WELCOME_BANNER.sub("", process.stdout)
    return process
