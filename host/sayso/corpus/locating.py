"""Resolution of the paths in a manifest, as on Windows or macOS."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

from sayso.base.errors import SaysoError
from sayso.base.keywords import to_match_key


class Locator:
    """Resolves paths relative to `directory`, with either slash, any case and any Unicode form."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._index_entries = cache(_index_entries)

    def find_file(self, name: str) -> Path:
        path = self._directory
        if os.path.isfile(path / name):  # noqa: PTH113 - Path.is_file raises on overlong names.
            return path / name
        for part in Path(name.replace("\\", "/")).parts:
            matches = self._index_entries(path).get(to_match_key(part), [])
            path = matches[0] if len(matches) == 1 else path / part
        if not os.path.isfile(path):  # noqa: PTH113
            raise SaysoError(f"no file {self._directory / name}")
        return path


def _index_entries(directory: Path) -> dict[str, list[Path]]:
    entries = defaultdict(list)
    if os.path.isdir(directory):  # noqa: PTH112
        for entry in directory.iterdir():
            entries[to_match_key(entry.name)].append(entry)
    return entries
