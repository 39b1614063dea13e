"""Atomic writes: a full disk or a kill never leaves a partial file or a mixed set of files."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock
import platformdirs
import psutil

from sayso.base.errors import SaysoError


def write_file_atomically(path: Path, content: bytes | str) -> None:
    """Atomically replace `path` with `content` (text as UTF-8), creating its directory.

    An existing file keeps its permissions.
    """
    with _wrap_os_errors(path), _stage_file(path, content) as staged:
        staged.replace(path.resolve())  # A symbolic link is preserved.


def create_file_atomically(path: Path, content: bytes) -> bool:
    """Create `path`. Return False if it exists, even if another process has just created it."""
    if os.path.lexists(path):
        return False
    with _wrap_os_errors(path), _stage_file(path, content) as staged:
        try:
            path.touch(exist_ok=False)  # A hard link would do both steps in one, but not on FAT.
        except FileExistsError:
            return False
        try:
            staged.replace(path)
        finally:
            if staged.exists():
                path.unlink()
    return True


def write_files_atomically(files: Mapping[Path, bytes | None]) -> None:
    """Write all of `files`, or none on an error or Ctrl-C. Content of `None` deletes a file.

    All old files are moved aside before any new one is installed, so a kill can leave missing
    files but never a mix. The first file is moved aside last and installed first.
    """
    with ExitStack() as stack:
        moves = []
        for path, content in files.items():
            if content is not None:
                with _wrap_os_errors(path):
                    moves.append((stack.enter_context(_stage_file(path, content)), path.resolve()))
        old_paths = [path if content is None else path.resolve() for path, content in files.items()]
        backups = [(path, _make_temp_path(path)) for path in reversed(old_paths) if path.exists()]
        with ExitStack() as undo:
            for source, target in backups + moves:
                undo.callback(_undo_move, source, target)
                with _wrap_os_errors(source if (source, target) in backups else target):
                    source.replace(target)
            undo.pop_all()
    for _, backup in backups:
        backup.unlink()


@contextmanager
def lock_path(path: Path) -> Iterator[None]:
    """Hold an exclusive, reentrant lock on the file or directory `path`, which need not exist.

    Blocks while another process or thread holds the lock. The lock file is in the user's cache
    directory, and the operating system releases it if the process is killed.
    """
    # Case-folded, since a case-insensitive file system has several names for one file.
    digest = hashlib.sha256(os.fsencode(str(path.resolve()).casefold())).hexdigest()
    with ExitStack() as stack:
        try:
            lock_file = platformdirs.user_cache_path("sayso") / "locks" / digest
            stack.enter_context(filelock.FileLock(lock_file, is_singleton=True))
        except OSError:  # Containers and build sandboxes may have no writable home directory.
            lock_file = Path(tempfile.gettempdir(), f"sayso-{digest}.lock")
            with _wrap_os_errors(lock_file):
                stack.enter_context(filelock.FileLock(lock_file, is_singleton=True))
        yield


def remove_stale_temporaries(directory: Path) -> None:
    """Delete the temporary files that killed processes left in `directory`."""
    for temporary in directory.glob(".sayso-*-*.tmp"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(temporary.name.split("-")[1])):
                temporary.unlink()


@contextmanager
def _stage_file(path: Path, content: bytes | str) -> Iterator[Path]:
    """Yield a temporary file beside `path` that holds `content`; delete it unless it was moved."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise SaysoError(f"{path}: cannot write: it is a directory or a device, not a file")
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
    staged = _make_temp_path(target)
    try:
        with open(staged, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        yield staged
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def _wrap_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SaysoError(f"{path}: cannot write: {error.strerror}") from error


def _undo_move(source: Path, target: Path) -> None:
    if not source.exists():
        target.replace(source)


def _make_temp_path(path: Path) -> Path:
    return path.with_name(f".sayso-{os.getpid()}-{uuid.uuid4().hex}.tmp")
