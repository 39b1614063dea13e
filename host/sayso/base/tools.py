"""Checks for external programs and package extras, with platform-specific install hints."""

import ctypes
import importlib.metadata
import importlib.util
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from packaging.requirements import Requirement

from sayso.base.errors import SaysoError

_TRAINING_MODULES = ("jax", "matplotlib", "optax", "sklearn")
# Their Windows wheels link to MSVCP140.dll and do not bundle it. Python does not install it.
_CPP_RUNTIME_MODULES = ("espeakng_loader", "jax", "onnxruntime")

_QEMU = {"brew": "qemu", "winget": "SoftwareFreedomConservancy.QEMU"}
_PACKAGES = {
    "qemu-system-arm": _QEMU | dict.fromkeys(("apt", "dnf", "pacman"), "qemu-system-arm"),
    "qemu-system-riscv32": _QEMU
    | {"apt": "qemu-system-misc", "dnf": "qemu-system-riscv", "pacman": "qemu-system-riscv"},
    "arm-none-eabi-gcc": {
        "apt": "gcc-arm-none-eabi",
        "dnf": "arm-none-eabi-gcc-cs",
        "pacman": "arm-none-eabi-gcc",
        "brew": "arm-none-eabi-gcc",
        "winget": "Arm.GnuArmEmbeddedToolchain",
    },
    "portaudio": {"apt": "libportaudio2", "dnf": "portaudio", "pacman": "portaudio"},
} | dict.fromkeys(
    ("node", "npm"),
    dict.fromkeys(("apt", "dnf", "pacman"), "nodejs npm")
    | {"brew": "node", "winget": "OpenJS.NodeJS.LTS"},
)
_COMMANDS = {
    "apt": "sudo apt install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "brew": "brew install",
    "winget": "winget install",
}


def get_install_hint(tool: str) -> str:
    manager = {"darwin": "brew", "win32": "winget"}.get(sys.platform) or next(
        filter(shutil.which, _COMMANDS), ""
    )
    package = _PACKAGES.get(tool, {}).get(manager)
    if package is None:
        return f"install {tool} with your system's package manager"
    hint = f"run `{_COMMANDS[manager]} {package}`"
    return hint + (", and put its directory on the PATH" if manager == "winget" else "")


def require_program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise SaysoError(f"{name} is not on the PATH; {get_install_hint(name)}")


def get_extra_hint(extra: str) -> str:
    """Return how to install `extra` by its requirements: "sayso" on PyPI is not this project."""
    arguments = " ".join(
        f'"{requirement.name}{requirement.specifier}"'
        for requirement in map(Requirement, importlib.metadata.requires("sayso") or ())
        if requirement.marker and requirement.marker.evaluate({"extra": extra})
    )
    return f'install Sayso again with the extra "{extra}", or run `pip install {arguments}`'


def require_cpp_runtime(module: str) -> None:
    """Raise SaysoError on Windows if `module` needs MSVCP140.dll and that cannot be loaded."""
    if platform.system() != "Windows" or module not in _CPP_RUNTIME_MODULES:
        return
    try:
        ctypes.CDLL("msvcp140.dll")
    except OSError as error:
        raise SaysoError(
            f"{module} needs MSVCP140.dll, from the Microsoft Visual C++ Redistributable; "
            "run `winget install Microsoft.VCRedist.2015+.x64`"
        ) from error


def require_extra(extra: str, module: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise SaysoError(f"{purpose} needs {module}; {get_extra_hint(extra)}")
    require_cpp_runtime(module)


def require_training(purpose: str) -> None:
    for module in _TRAINING_MODULES:
        require_extra("train", module, purpose)


@contextmanager
def explain_missing_extra() -> Iterator[None]:
    """Raise SaysoError if the import of a module from the extra "train" fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in _TRAINING_MODULES:
            raise
        raise SaysoError(f"this needs {module}; {get_extra_hint('train')}") from error
    except ImportError:
        require_cpp_runtime("jax")
        raise
