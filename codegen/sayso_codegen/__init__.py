"""Rendering of C headers, linker scripts and libraries from plain data, independent of `sayso`."""

from sayso_codegen.c_text import to_c_identifiers
from sayso_codegen.renderer import render_template

__all__ = ["render_template", "to_c_identifiers"]
