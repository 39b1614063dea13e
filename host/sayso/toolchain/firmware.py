"""Firmware builds. Each runs in a temporary copy of the project, isolated from other builds."""

from __future__ import annotations

import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sayso.base.errors import SaysoError, UsageError
from sayso.base.files import write_file_atomically
from sayso.base.outputs import replace_outputs
from sayso.base.paths import FIRMWARE, PROJECT
from sayso.targets.boards import BOARD_FILE, STACK_BYTES, Board, get_board, serialize_board
from sayso.toolchain.compilers import find_compiler
from sayso.toolchain.images import read_memory_usage, to_bin
from sayso.toolchain.offline import initialize_project, run_platformio
from sayso_codegen import render_template

# SCons imports this module in every build, so it must not load NumPy and the engine.
if TYPE_CHECKING:
    from sayso.model import Model

_MANIFEST = ".sayso-build.json"
_ENVIRONMENT = "target"
_LOG_TAIL_LINES = 30
# The diagnostics call the engine from a frame that is about 200 bytes deeper. A board with RAM to
# spare also gets a margin for nested interrupts and for models that are sent later.
_MIN_SERVICE_STACK_BYTES, _MAX_SERVICE_STACK_BYTES = 1280, 2048
# With so little RAM, a shorter layer table lets the loader fit beside the enrolled keywords.
_SMALL_RAM_BYTES, _SMALL_RAM_LAYERS = 16_384, 16


class _MemoryOverflowError(SaysoError):
    """The firmware does not fit the board's flash or RAM."""


@dataclass(frozen=True)
class App:
    """A program to link with the engine, the model and the board's port."""

    name: str
    sources: tuple[Path, ...]
    """Source files and directories at any path. Each directory is also searched for headers."""
    flags: tuple[str, ...] = ()
    stack_bytes: int = STACK_BYTES


HIL = App("hil", (FIRMWARE / "apps" / "hil", FIRMWARE / "link"))
"""Serves the hardware-in-the-loop (HIL) serial protocol."""

_CONSOLE = (FIRMWARE / "apps" / "console", FIRMWARE / "link")

LISTEN = App("listen", (FIRMWARE / "apps" / "listen", *_CONSOLE))
"""Listens to the board's microphone, and writes each command to the UART."""

BARE = App("bare", (FIRMWARE / "apps" / "bare",))
"""The engine and the model alone, for a chip that has no port."""


_ENROLLMENT_STACK_BYTES = 1280
_ENROLLMENT_RAM_BYTES = 5400  # Enrollment state and line buffers, in addition to the HIL app's.
_ENROLLMENT_FLASH_BYTES = 12_000
_MIN_KEYWORD_BYTES, _MAX_KEYWORD_BYTES = 1024, 60_000


def create_enrollment_app(board: Board, model: Model) -> App:
    """Return the app that enrolls keywords and stores them in flash, sized to the free RAM."""
    from sayso.engine.teacher import require_teachable
    from sayso.targets.cost_model import estimate_cost

    require_teachable(model)
    if not board.word_store_bytes:
        raise UsageError(f"{board.name}'s port has no word store; `sayso export` lets you add one")
    usage = estimate_cost(model, board)
    free_ram = board.ram_bytes - usage.ram_bytes - _ENROLLMENT_RAM_BYTES
    free_flash = board.flash_bytes - usage.flash_bytes - _ENROLLMENT_FLASH_BYTES
    if free_ram < _MIN_KEYWORD_BYTES or free_flash < board.word_store_bytes:
        raise SaysoError(f"this model leaves {board.name} too little memory for taught words")
    store_bytes = min(free_ram, board.word_store_bytes // 2, _MAX_KEYWORD_BYTES)
    flags = (f"-DWORD_MEMORY_BYTES={store_bytes}",)
    return App("teach", (FIRMWARE / "apps" / "teach", *_CONSOLE), flags, _ENROLLMENT_STACK_BYTES)


def select_default_app(board: Board, model: Model) -> App:
    """Return BARE, LISTEN or HIL. Itakura models get HIL: they false-accept background speech."""
    if board.port is None:
        return BARE
    return LISTEN if board.microphone and model.method != "itakura" else HIL


@dataclass(frozen=True)
class Firmware:
    """The output files of a build. A native build has only `elf`, a host executable."""

    board: Board
    elf: Path
    flash_bytes: int
    ram_bytes: int
    """Static variables plus the reserved stack."""
    has_model_store: bool = False
    """Whether `sayso flash --model-only` can replace its model."""

    @property
    def bin(self) -> Path:
        return self.elf.with_suffix(".bin")

    @property
    def hex(self) -> Path:
        return self.elf.with_suffix(".hex")

    @property
    def uf2(self) -> Path:
        return self.elf.with_suffix(".uf2")

    @property
    def linker_script(self) -> Path:
        return self.elf.with_suffix(".ld")

    @property
    def files(self) -> list[Path]:
        if self.board.is_native:
            return [self.elf]
        uf2 = [self.uf2] if self.board.uf2_family else []
        return [self.elf, self.bin, self.hex, *uf2, self.linker_script]


def build(
    model: Model | None,
    board: Board | str,
    folder: str | PathLike[str],
    app: App = HIL,
    *,
    force: bool = False,
    service: bool = False,
) -> Firmware:
    """Build `app` with `model` for `board`, and write `firmware.elf` and its images to `folder`.

    A file that the user created or modified is overwritten only with `force`. With `service`, the
    firmware also answers `sayso doctor` and `sayso flash --model-only`, as far as those fit.
    """
    board = get_board(board)
    if board.port is None and app == HIL:
        raise UsageError(f"{board.name} has no port, so it has no UART for the HIL protocol")
    if app == LISTEN and not board.microphone:
        raise UsageError(f"{board.name}'s port has no microphone; `sayso export` lets you add one")
    find_compiler(board)
    if service and model and app.name in ("hil", "listen", "teach"):
        for variant, slot in _list_service_variants(model, board, app):
            with suppress(_MemoryOverflowError):
                return _build_variant(model, board, Path(folder), variant, force, slot)
    return _build_variant(model, board, Path(folder), app, force)


def _list_service_variants(model: Model, board: Board, app: App) -> Iterator[tuple[App, bytes]]:
    """Yield `app` with a model store and its first slot, and then with only the diagnostics."""
    from sayso.toolchain.known_answer import compute_engine_checksum, compute_known_answer
    from sayso.toolchain.model_store import compute_slot_capacity, encode_slot

    def extend_app(base: App, directory: str, *flags: str) -> App:
        sources = (*base.sources, FIRMWARE / "apps" / directory)
        return replace(base, sources=sources, flags=(*base.flags, *flags))

    answer = compute_known_answer(model)
    constants = f"-DKNOWN_ANSWER={answer}u", f"-DENGINE_CHECKSUM={compute_engine_checksum()}u"
    app = extend_app(app, "service", "-DSERVICE=1", *constants)
    stack_bytes = min(board.ram_bytes // 32, _MAX_SERVICE_STACK_BYTES)
    app = replace(app, stack_bytes=max(app.stack_bytes, stack_bytes, _MIN_SERVICE_STACK_BYTES))
    slot = encode_slot(model, answer)
    if len(slot) <= compute_slot_capacity(board, 0):
        flags = ["-DMODEL_STORE=1"]
        if board.ram_bytes <= _SMALL_RAM_BYTES:
            flags.append(f"-DSAYSO_BINARY_MAX_LAYERS={max(len(model.layers), _SMALL_RAM_LAYERS)}")
        yield extend_app(app, "model_store", *flags), slot
    yield app, b""


def _require_two_slots(board: Board, program_bytes: int, slot: bytes) -> None:
    from sayso.toolchain.model_store import compute_slot_capacity

    if len(slot) > compute_slot_capacity(board, program_bytes):
        raise _MemoryOverflowError(f"{board.name}'s flash does not hold two copies of the model")


def _build_variant(
    model: Model | None, board: Board, directory: Path, app: App, force: bool, slot: bytes = b""
) -> Firmware:
    with tempfile.TemporaryDirectory(prefix="sayso-") as temporary:
        project = Path(temporary).resolve()
        _create_project(project, model, board, app, slot)
        process = run_platformio(project, "run", "--silent", "--environment", _ENVIRONMENT)
        if process.returncode:
            raise _parse_build_error(process.stdout, board)
        artifacts = project / ".pio" / "build" / _ENVIRONMENT
        elf = directory.absolute() / f"firmware{get_program_suffix(board)}"
        flash_bytes, ram_bytes = read_memory_usage(artifacts / elf.name)
        if slot:
            flash_bytes = len(to_bin(artifacts / elf.name))  # This includes the slot's alignment.
            _require_two_slots(board, flash_bytes - len(slot), slot)
        firmware = Firmware(board, elf, flash_bytes, ram_bytes, bool(slot))
        files = {path.name: (artifacts / path.name).read_bytes() for path in firmware.files}
        replace_outputs(directory, files, force=force, manifest=_MANIFEST)
        shutil.copymode(artifacts / elf.name, elf)
    return firmware


def get_program_suffix(board: Board) -> str:
    return ".exe" if board.is_native and sys.platform == "win32" else ".elf"


def _create_project(
    project: Path, model: Model | None, board: Board, app: App, slot: bytes
) -> None:
    """Copy all sources under fixed names, so that no user-supplied path reaches a command line."""
    firmware = project / "firmware"
    _copy_sources(FIRMWARE, firmware)
    port = firmware / "boards" / _ENVIRONMENT
    if board.port:
        _copy_sources(board.port, port)
    write_file_atomically(port / BOARD_FILE, serialize_board(board))

    app_directories = []
    for index, source in enumerate(app.sources):
        if source.is_dir() and source.is_relative_to(FIRMWARE):
            app_directories.append(source.relative_to(FIRMWARE).as_posix())
        else:
            app_directories.append(f"app/{index}")
            _copy_sources(source, firmware / app_directories[-1])
    if model:
        from sayso.toolchain.generate import write_model_sources

        write_model_sources(model, firmware / "model")
    if slot:
        text = render_template("model_slot.c", content=slot)
        write_file_atomically(firmware / "model" / "model_slot.c", text)

    # Removing the temporary path from the debug information makes the build reproducible.
    flags = [f"-fdebug-prefix-map={project}=.", *app.flags]
    environment = (
        f"\n[env:{_ENVIRONMENT}]\n"
        f"custom_app = {' '.join(app_directories)}\n"
        f"custom_model = {'model' if model else ''}\n"
        f"custom_stack_bytes = {app.stack_bytes}\n"
        f"build_flags = {shlex.join(flags)}\n"
    )
    settings = (PROJECT / "platformio.ini").read_text(encoding="utf-8")
    write_file_atomically(project / "platformio.ini", settings + environment)
    initialize_project(project)


def _copy_sources(source: Path, directory: Path) -> None:
    """Copy file contents without permissions, since an installed package may be read-only."""
    files = sorted(source.rglob("*")) if source.is_dir() else [source]
    base = source if source.is_dir() else source.parent
    for path in files:
        name = path.relative_to(base)
        if not path.is_dir() and not {"__pycache__", "node_modules"} & set(name.parts):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, directory / name)


def _parse_build_error(output: str, board: Board) -> SaysoError:
    # LLVM's linker reports every overflowing section; the last one has the largest overflow.
    overflows = dict(re.findall(r"region [`'](FLASH|RAM)':? overflowed by (\d+) bytes", output))
    if overflows:
        excess = " and ".join(
            f"{int(count):,} bytes too much {'flash' if region == 'FLASH' else 'RAM'}"
            for region, count in overflows.items()
        )
        return _MemoryOverflowError(
            f"the firmware needs {excess} for {board.name}; "
            "train for this board with --board or --device, or with fewer words"
        )
    tail = "\n".join(output.strip().splitlines()[-_LOG_TAIL_LINES:])
    return SaysoError(f"the build for {board.name} failed:\n{tail}")
