"""`python -m sayso.build` prepares a checkout for `pio run` and `pio test`."""

import sys
from pathlib import Path

from sayso.toolchain.offline import OFFLINE_SETTINGS, initialize_project, run_platformio

if not Path("platformio.ini").is_file():
    sys.exit("Run this in the directory that contains Sayso's platformio.ini.")
initialize_project(Path.cwd())
for setting in OFFLINE_SETTINGS.items():
    run_platformio(Path.cwd(), "settings", "set", *setting).check_returncode()
