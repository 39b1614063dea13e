"""Parsing of `.pack` and `.pdsc` files with cmsis-pack-manager, which itself reports no errors."""

import json
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cmsis_pack_manager import Cache

from sayso.base.errors import SaysoError

MAX_DESCRIPTION_BYTES = 64 * 2**20

# cmsis-pack-manager discards any pack that names one of these cores. Both run Cortex-M55 code.
_UNKNOWN_CORES = {"Cortex-M52": "Cortex-M55", "ARMV81MML": "Cortex-M55"}


@dataclass(frozen=True)
class Part:
    """One device as its pack describes it."""

    entry: dict[str, Any]
    """Its entry in cmsis-pack-manager's index."""
    processor: dict[str, str] = field(default_factory=dict)
    """The pack's attributes of its first processor. The index omits clock, DSP and Helium."""


def read_pack(path: Path) -> dict[str, Part]:
    """Return the pack's devices by name. Raise `SaysoError` if it is corrupt or has none."""
    package = _parse_pdsc(path)
    _normalize_attributes(package, path)
    with tempfile.TemporaryDirectory(prefix="sayso-pack-") as directory:
        description = Path(directory) / "pack.pdsc"
        ElementTree.ElementTree(package).write(description, encoding="utf-8")
        cache = Cache(True, True, json_path=directory, data_path=directory)
        cache.add_pack_from_path(str(description))
        index = read_index(cache)
    declared = dict(_iter_devices(package, []))
    if not declared:
        raise SaysoError(f"{path}: describes no device; give the vendor's device family pack (DFP)")
    if not index:
        raise SaysoError(
            f"{path}: corrupt pack: cmsis-pack-manager can read none of its devices. It needs the "
            "pack's vendor, name, description, URL and releases, and each device's core"
        )
    return {
        name: Part(entry, _merge_attributes(declared.get(name, []), entry))
        for name, entry in index.items()
    }


def read_index(cache: Cache) -> dict[str, Any]:
    """Read the index as UTF-8, since `cache.index` would decode it in the locale's encoding."""
    path = Path(cache.index_path)
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _parse_pdsc(path: Path) -> ElementTree.Element:
    try:
        text = _read_pdsc(path)
        if len(text) > MAX_DESCRIPTION_BYTES:
            raise SaysoError(f"{path}: the description is over {MAX_DESCRIPTION_BYTES >> 20} MB")
        package = ElementTree.fromstring(text)
    except OSError as error:
        raise SaysoError(f"{path}: cannot read: {error.strerror}") from error
    except (
        ElementTree.ParseError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,  # an encoding that does not exist
        RuntimeError,  # encrypted, or compressed in an unknown way
        ValueError,
    ) as error:
        raise SaysoError(f"{path}: corrupt, or not a CMSIS pack: {error}") from error
    if package.tag != "package":
        raise SaysoError(f"{path}: not a CMSIS pack: it has no <package> element")
    return package


def _read_pdsc(path: Path) -> bytes:
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            return file.read(MAX_DESCRIPTION_BYTES + 1)
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(".pdsc")]
            if not names:
                raise SaysoError(f"{path}: corrupt, or not a CMSIS pack: it contains no .pdsc file")
            with archive.open(min(names, key=lambda name: name.count("/"))) as member:
                return member.read(MAX_DESCRIPTION_BYTES + 1)


def _normalize_attributes(package: ElementTree.Element, path: Path) -> None:
    """Normalize integers and core names for cmsis-pack-manager, which drops `start="0"`."""
    for memory in package.iterfind("devices//memory"):
        for key in ("start", "size"):
            literal = memory.get(key, "").strip().lower()
            if not re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9]{1,19}", literal):
                raise SaysoError(f"{path}: corrupt pack: a memory's {key} is '{literal}'")
            memory.set(key, hex(int(literal, 16 if "x" in literal else 10)))
    for processor in package.iterfind("devices//processor"):
        if substitute := _UNKNOWN_CORES.get(processor.get("Dcore", "")):
            processor.set("Dcore", substitute)


def _iter_devices(
    element: ElementTree.Element, inherited: list[dict[str, str]]
) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """Yield each device and variant with its applicable processor attributes, outermost first."""
    processors = inherited + [node.attrib for node in element.iterfind("processor")]
    if name := element.get("Dvariant") or element.get("Dname"):
        yield name, processors
    for tag in ("devices", "family", "subFamily", "device", "variant"):
        for child in element.iterfind(tag):
            yield from _iter_devices(child, processors)


def _merge_attributes(processors: list[dict[str, str]], entry: dict[str, Any]) -> dict[str, str]:
    names = [None, *(processor["name"] for processor in entry["processors"][:1])]
    return {
        key: value
        for attributes in processors
        if attributes.get("Pname") in names
        for key, value in attributes.items()
    }
