"""Replacement of generated files that never overwrites a file the user wrote or edited.

A generated text file ends in a seal: a line that holds the digest of the preceding text. For other
files, a manifest in their directory holds the digests. The digest of a standalone result file is
recorded in the user's data directory.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from sayso.base.errors import SaysoError
from sayso.base.files import lock_path, remove_stale_temporaries, write_files_atomically

_SEAL = re.compile(rb"\S+ Sayso replaces this file only while its digest is (\w+) \S+\r?\n?")


def append_seal(text: str, comment: str) -> str:
    """Return `text` followed by its seal, formatted with `comment`, such as "/* {} */"."""
    text = text.removesuffix("\n") + "\n"
    seal = f"Sayso replaces this file only while its digest is {_hash_text(text.encode())[:16]}"
    return f"{text}{comment.format(seal)}\n"


def is_sealed(content: bytes) -> bool:
    last_line = content.rfind(b"\n", 0, -1) + 1
    seal = _SEAL.fullmatch(content, last_line)
    return seal is not None and seal[1].decode() == _hash_text(content[:last_line])[:16]


def replace_outputs(
    directory: Path,
    files: Mapping[str, bytes],
    *,
    force: bool = False,
    manifest: str | None = None,
    preserved: Collection[str] = (),
    may_keep: Callable[[str, bool], bool] = lambda name, outdated: False,
) -> list[str]:
    """Write all of `files` or none, and delete the manifest's other files, except `preserved`.

    A conflicting user file is an error, unless `force` replaces it or `may_keep` keeps it.
    Return the names of the kept files.
    """
    written = _read_manifest(directory / manifest, force) if manifest else {}
    carried = {name: written.pop(name) for name in preserved if name in written}
    expected = {name: _hash_text(content) for name, content in files.items()}
    on_disk = {
        n: (directory / n).read_bytes() for n in expected | written if (directory / n).is_file()
    }
    user_files = {
        name
        for name, content in on_disk.items()
        if _hash_text(content) not in (expected.get(name), written.get(name))
        and not is_sealed(content)
    }
    kept = {name for name in user_files if may_keep(name, expected.get(name) != written.get(name))}
    if user_files - kept and not force:
        raise SaysoError(
            f"{directory}: nothing was written, since you created or edited these files: "
            f"{', '.join(sorted(user_files - kept))}. Move them, write elsewhere, or "
            "replace them with --force"
        )
    changes: dict[Path, bytes | None] = {}
    if manifest:  # The manifest goes first, so that it describes the files that a kill leaves.
        listing = json.dumps(carried | expected, indent=2, sort_keys=True) + "\n"
        changes[directory / manifest] = listing.encode()
    for name in expected | written:
        actual = _hash_text(on_disk[name]) if name in on_disk else None
        if name not in kept and actual != expected.get(name):
            changes[directory / name] = files.get(name)
    write_files_atomically(changes)
    for parent in {(directory / name).parent for name in files}:
        remove_stale_temporaries(parent)
    return sorted(kept)


def check_replaceable(path: Path, force: bool) -> None:
    """Raise SaysoError if `path` exists, unless it is an unmodified result or `force` is set."""
    if not force and path.is_file() and not _get_digest_record(path).exists():
        raise SaysoError(
            f"{path}: the file exists and is not an unmodified result of Sayso; "
            "give another path, or replace it with --force"
        )


@contextmanager
def guard_result_file(path: Path, force: bool) -> Iterator[None]:
    """Lock and check `path` for the block that writes it, then record the new file's digest."""
    with lock_path(path):
        check_replaceable(path, force)
        yield
        with suppress(OSError):  # Without the record, the next run requires `force`.
            record = _get_digest_record(path)
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()


def _get_digest_record(path: Path) -> Path:
    return platformdirs.user_data_path("sayso") / "results" / _hash_text(path.read_bytes())


def _hash_text(content: bytes) -> str:
    """Return the SHA-256 of `content` with CRLF as LF, since Git on Windows converts line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_manifest(path: Path, force: bool) -> dict[str, str]:
    try:
        written = {str(name): str(digest) for name, digest in json.loads(path.read_bytes()).items()}
        if any(Path(name).anchor or ".." in Path(name).parts for name in written):
            raise ValueError("a path is outside the directory")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (AttributeError, ValueError) as error:
        if force:
            return {}
        raise SaysoError(f"{path}: corrupt; use a new directory or --force") from error
    return written
