"""Compiler flags and the linker script for a board, from its core and memory alone."""

import re

import sayso_codegen
from sayso.targets.boards import Board


def get_short_name(board: Board) -> str:
    """Return the name that the firmware reports, sanitized for C strings, shells and comments."""
    return re.sub(r"[^\w.-]", "_", board.name, flags=re.ASCII)[:32]


def get_core_flags(board: Board) -> list[str]:
    """Return the instruction set flags. The engine needs no FPU, but Helium uses its registers."""
    if board.is_native:
        return []
    if board.is_riscv:
        return [f"-march={board.core}", "-mabi=ilp32"]
    return [
        "-mthumb",
        f"-mcpu={board.core}{board.core_options}",
        f"-mfloat-abi={'hard' if board.has_helium else 'soft'}",
    ]


def get_compiler_flags(board: Board) -> list[str]:
    sections = [] if board.is_native else ["-ffunction-sections", "-fdata-sections"]
    return [*get_core_flags(board), "-O2", "-g", "-Wall", "-Wextra", "-Wconversion", *sections]


def render_linker_script(
    board: Board, stack_bytes: int, flash_symbols: list[str] | None = None
) -> str:
    """With `flash_symbols`, the program runs from RAM, and only those constants stay in flash."""
    return sayso_codegen.render_template(
        "firmware.ld",
        name=get_short_name(board),
        flash_start=board.flash_start,
        flash_bytes=board.flash_bytes,
        ram_start=board.ram_start,
        ram_bytes=board.ram_bytes,
        stack_bytes=stack_bytes,
        flash_symbols=flash_symbols,
    )
