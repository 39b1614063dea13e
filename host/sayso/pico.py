"""`python -m sayso.pico` installs the Pico's emulator, which `sayso.link.pico` runs."""

import sys

from sayso.base.errors import SaysoError
from sayso.link.pico import install_emulator

if __name__ == "__main__":
    try:
        install_emulator()
    except SaysoError as error:
        sys.exit(str(error))
