"""Selection of the parts of a program that run from RAM, on a board with slow flash."""

import io
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from sayso.toolchain.images import read_memory_usage

_MARGIN_BYTES = 2048
"""An allowance for alignment and for the veneers of calls between flash and RAM."""


def select_flash_symbols(program: Path, ram_bytes: int) -> list[str] | None:
    """Return the constants to leave in flash, largest first, so that the rest fits `ram_bytes`.

    `program` is linked to run from flash. Return None if its code alone does not fit.
    """
    elf = ELFFile(io.BytesIO(program.read_bytes()))
    symbols, text_index = elf.get_section_by_name(".symtab"), elf.get_section_index(".text")
    assert isinstance(symbols, SymbolTableSection)
    constants = sorted(
        (symbol["st_size"], symbol.name)
        for symbol in symbols.iter_symbols()
        if symbol["st_info"]["type"] == "STT_OBJECT"
        and symbol["st_shndx"] == text_index
        and symbol.name.isidentifier()
    )
    excess_bytes = sum(read_memory_usage(program)) + _MARGIN_BYTES - ram_bytes
    names = []
    while excess_bytes > 0 and constants:
        size, name = constants.pop()
        names.append(name)
        excess_bytes -= size
    return names if excess_bytes <= 0 else None
