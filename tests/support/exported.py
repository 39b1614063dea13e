"""The exported library, built with a user project's compiler flags and run under QEMU."""

from dataclasses import replace

import numpy as np
from benchmarks.cost.measure import run_listener
from benchmarks.cost.toolchain import PROGRAMS, Toolchain

from sayso.toolchain.export import export
from support.random_models import create_itakura_model, create_tuned_model, make_vowel

AUDIO = np.concatenate([make_vowel(1), make_vowel(2, level=32000)])
STACK_GUARD = """
unsigned __stack_chk_guard = 0x5AFE;
void __stack_chk_fail(void) { __builtin_trap(); }
"""


def compile_library(board, compiler, flags, directory):
    """Return a toolchain that links the exported engine, with only `src` on the include path."""
    toolchain = Toolchain(board, directory / "build", compiler=compiler)
    export(create_itakura_model(), directory / "Sayso")
    sources = [
        path for path in sorted(directory.glob("Sayso/src/**/*.c")) if "model" not in path.name
    ]
    toolchain.engine = toolchain.compile(sources, "-Werror", *flags.split())
    return toolchain


def assert_matches_host(board, compiler, flags, directory):
    # Start-up code built with unaligned access disabled traps every unaligned access.
    alignment_flags = [flag for flag in flags.split() if "unaligned" in flag]
    compiler = replace(compiler, compile=(*compiler.compile, *alignment_flags))
    toolchain = compile_library(board, compiler, flags, directory)
    (directory / "guard.c").write_text(STACK_GUARD)
    source = directory / "Sayso/src"
    guard = toolchain.compile([directory / "guard.c"])
    for model in create_itakura_model(), create_tuned_model():
        export(model, directory / "Sayso")
        objects = toolchain.compile([source / "sayso_model.c"], "-Werror", *flags.split())
        objects += toolchain.compile([PROGRAMS / "listen.c"], f"-I{source}")
        assert run_listener(toolchain, toolchain.link(objects + guard), model, AUDIO).best.word
