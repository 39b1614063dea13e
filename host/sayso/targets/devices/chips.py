"""Selection of the core, flash region and RAM region for a build from a pack's device entry."""

from dataclasses import dataclass, replace
from typing import Any

from sayso.base.errors import SaysoError
from sayso.targets.boards import Board
from sayso.targets.devices.packs import Part

ASSUMED_CLOCK_HZ = 16_000_000
"""The default if a pack gives no clock. It is low, so that the CPU budget is conservative."""

_SRAM_START = 0x2000_0000

CORES = {
    "CortexM0": "cortex-m0",
    "CortexM0Plus": "cortex-m0plus",
    "CortexM1": "cortex-m1",
    "CortexM3": "cortex-m3",
    "CortexM4": "cortex-m4",
    "CortexM7": "cortex-m7",
    "CortexM23": "cortex-m23",
    "CortexM33": "cortex-m33",
    "CortexM35P": "cortex-m35p",
    "CortexM55": "cortex-m55",
    "CortexM85": "cortex-m55",  # GCC 12.2 does not know the M85, which runs the M55's code.
    "SC000": "cortex-m0",
    "SC300": "cortex-m3",
    "ARMV8MBL": "cortex-m23",
    "ARMV8MML": "cortex-m33",
    "StarMC1": "cortex-m33",
}
"""GCC's name for each core that a pack can name."""


@dataclass(frozen=True)
class _Region:
    start: int
    size: int
    writable: bool
    bootable: bool
    default: bool
    """Whether the region is general-purpose. Other regions may be unclocked or reserved."""

    @property
    def end(self) -> int:
        return self.start + self.size


def to_board(name: str, part: Part) -> Board:
    """Return `part` as a board without a port, using its first processor."""
    processors = part.entry["processors"]
    core = CORES.get(processors[0]["core"]) if processors else None
    if core is None:
        cores = ", ".join(cpu["core"] for cpu in processors) or "none"
        raise SaysoError(f"{name} is not a Cortex-M (its pack lists these cores: {cores})")
    regions = _parse_regions(part.entry["memories"], processors[0]["name"])
    roms = [bank for bank in regions if bank.bootable or not bank.writable]
    rams = [bank for bank in regions if bank.writable and not bank.bootable]
    if not roms or not rams:
        raise SaysoError(
            f"{name}: its pack lists no {'RAM' if roms else 'flash'}. "
            "Describe the board in a board.json instead, and give its directory as --board"
        )
    flash = max(_merge_regions(roms), key=lambda bank: (bank.bootable, bank.default, bank.size))
    ram = max(
        _merge_regions(rams),
        key=lambda bank: (bank.default, bank.start <= _SRAM_START < bank.end, bank.size),
    )
    clock = part.processor.get("Dclock", "").strip()
    return Board(
        name=name,
        title=f"{part.entry['from_pack']['vendor']} {name}",
        core=core,
        core_options=_get_core_options(core, part.processor),
        clock_hz=(int(clock) if clock.isdecimal() else 0) or ASSUMED_CLOCK_HZ,
        flash_start=flash.start,
        flash_bytes=flash.size,
        ram_start=ram.start,
        ram_bytes=ram.size,
        pyocd_target=name.lower(),
    )


def _parse_regions(memories: dict[str, Any], processor: str | None) -> list[_Region]:
    return [
        _Region(
            bank["start"], bank["size"], bank["access"]["write"], bank["startup"], bank["default"]
        )
        for bank in memories.values()
        if bank["size"] and bank["p_name"] in (None, processor) and not bank["access"]["peripheral"]
    ]


def _merge_regions(regions: list[_Region]) -> list[_Region]:
    """Merge contiguous general-purpose banks into single regions."""
    merged: list[_Region] = []
    for region in sorted(regions, key=lambda bank: bank.start):
        previous = merged[-1] if merged else None
        if (
            previous
            and previous.end == region.start
            and previous.default
            and region.default
            and (previous.bootable or not region.bootable)  # Swappable banks are both bootable.
        ):
            merged[-1] = replace(previous, size=previous.size + region.size)
        else:
            merged.append(region)
    return merged


def _get_core_options(core: str, processor: dict[str, str]) -> str:
    """Return GCC options that disable undeclared optional extensions, whose use would fault."""
    if core in ("cortex-m33", "cortex-m35p") and processor.get("Ddsp") not in ("DSP", "1"):
        return "+nodsp"
    if core == "cortex-m55" and processor.get("Dmve") not in ("MVE", "FP_MVE"):
        return "+nomve"
    return ""
