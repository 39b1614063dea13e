"""Device lookup by name, in one pack or in cmsis-pack-manager's index of all packs."""

import difflib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from cmsis_pack_manager import Cache, CmsisPackRef

from sayso.base.errors import SaysoError, UsageError
from sayso.targets.boards import Board
from sayso.targets.devices.chips import to_board
from sayso.targets.devices.packs import Part, read_index, read_pack
from sayso.targets.devices.specification import EXAMPLE, parse_device_spec

_MAX_SUGGESTIONS = 8
_INDEX_COMMAND = "pack-manager cache descriptors"


def find_device(name: str, pack: Path | str | None = None) -> Board:
    """Return the chip `name` (case-insensitive) from a `.pack` or `.pdsc`, or else from the index.

    `name` may instead be a specification: `core=rv32imc,clock=160MHz,flash=4MB,ram=400kB`.
    """
    if "=" in name:
        if pack is not None:
            raise UsageError("--pack goes with a device's name, not with its description")
        return parse_device_spec(name)
    if pack is not None:
        parts = read_pack(Path(pack))
        name = _resolve_name(name, parts, str(pack))
        return to_board(name, parts[name])
    cache = Cache(True, True)
    index = _require_index(cache)
    name = _resolve_name(name, index, "cmsis-pack-manager's index")
    return to_board(name, _load_part(name, index[name], Path(cache.data_path)))


def list_devices(pack: Path | str) -> list[Board]:
    """Return the supported chips of `pack`, sorted by name."""
    boards, errors = [], []
    for name, part in sorted(read_pack(Path(pack)).items()):
        try:
            boards.append(to_board(name, part))
        except SaysoError as error:
            errors.append(error)
    if not boards:
        raise SaysoError(f"{pack}: no device that Sayso can build for. {errors[0]}")
    return boards


def _require_index(cache: Cache) -> dict[str, Any]:
    try:
        index = read_index(cache)
    except (TypeError, ValueError) as error:
        raise SaysoError(
            f"{cache.index_path}: corrupt index; delete it and run `{_INDEX_COMMAND}`"
        ) from error
    if not index:
        raise SaysoError(
            f"cmsis-pack-manager has no index of devices yet. Run `{_INDEX_COMMAND}`, "
            "give the vendor's .pack or .pdsc file with --pack, "
            f"or describe the chip: --device {EXAMPLE}"
        )
    return index


def _load_part(name: str, entry: dict[str, Any], pdsc_directory: Path) -> Part:
    """Return the part from its cached `.pdsc` if present, since the index omits attributes."""
    source = entry["from_pack"]
    reference = CmsisPackRef(source["vendor"], source["pack"], source["version"])
    path = pdsc_directory / reference.get_pdsc_name()
    parts = read_pack(path) if path.is_file() else {}
    return parts.get(name, Part(entry))


def _resolve_name(name: str, known_names: Collection[str], source: str) -> str:
    names = {key.casefold(): key for key in known_names}
    query = name.strip().casefold()
    if query in names:
        return names[query]
    # Device names end with a package suffix, which users often omit.
    matches = sorted(key for key in names if query in key)
    matches = matches or difflib.get_close_matches(query, names, _MAX_SUGGESTIONS, cutoff=0.5)
    hint = f"Near matches: {', '.join(names[key] for key in matches[:_MAX_SUGGESTIONS])}"
    if not matches:
        hint = "There is no similar name; `sayso boards --pack FILE` lists a pack's devices"
    raise UsageError(f"no device '{name}' in {source}. {hint}")
