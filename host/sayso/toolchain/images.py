"""Memory usage and flash images of a linked program, read from its ELF file without binutils."""

import io
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from intelhex import IntelHex


def read_memory_usage(program: Path) -> tuple[int, int]:
    """Return (flash bytes, RAM bytes). A Windows or macOS executable counts entirely as flash."""
    content = program.read_bytes()
    if not content.startswith(b"\x7fELF"):
        return len(content), 0
    sections = ELFFile(io.BytesIO(content)).iter_sections()
    loaded = [entry for entry in sections if entry["sh_flags"] & SH_FLAGS.SHF_ALLOC]
    stored = [entry for entry in loaded if entry["sh_type"] != "SHT_NOBITS"]
    # The stack has no content, and LLVM's linker does not mark it as writable.
    constant = [entry for entry in stored if not entry["sh_flags"] & SH_FLAGS.SHF_WRITE]
    constant = [entry for entry in constant if entry.name != ".data"]  # It may hold only code.
    total, flash, flash_only = (
        sum(entry["sh_size"] for entry in group) for group in (loaded, stored, constant)
    )
    return flash, total - flash_only


def to_bin(elf: Path) -> bytes:
    return bytes(_read_flash_image(elf).tobinstr())


def to_hex(elf: Path) -> bytes:
    text = io.StringIO()
    _read_flash_image(elf).write_hex_file(text)
    return text.getvalue().encode()


def _read_flash_image(elf: Path) -> IntelHex:
    """Read the flash image by section, since a segment may begin with the ELF header."""
    program, flash = ELFFile(io.BytesIO(elf.read_bytes())), IntelHex()
    for segment in program.iter_segments("PT_LOAD"):
        for section in program.iter_sections():
            if section["sh_type"] != "SHT_NOBITS" and segment.section_in_segment(section):
                offset = section["sh_addr"] - segment["p_vaddr"]
                flash.puts(segment["p_paddr"] + offset, section.data())
    return flash
