"""PlatformIO's build script for every board. It runs inside SCons.

An environment's options, with directories relative to `firmware/`:
    custom_app          the directories of the application, left out of a test build
    custom_stack_bytes  the stack to reserve
    custom_sanitizers   what to pass to -fsanitize in a native build
    custom_model        a generated model's directory, or empty for an application without one;
                        if absent, the file named by $SAYSO_MODEL or else a placeholder is generated
"""

import os
from pathlib import Path

from SCons.Script import DefaultEnvironment, Literal

from sayso.targets.boards import STACK_BYTES, read_board
from sayso.toolchain import target
from sayso.toolchain.compilers import find_compiler
from sayso.toolchain.firmware import get_program_suffix
from sayso.toolchain.images import to_bin, to_hex
from sayso.toolchain.ram_placement import select_flash_symbols
from sayso.toolchain.target import render_linker_script
from sayso.toolchain.uf2 import to_uf2

env = DefaultEnvironment()
firmware = Path(env["PROJECT_SRC_DIR"])
build_directory = Path(env.subst("$BUILD_DIR"))
board = read_board(firmware / "boards" / env["PIOENV"])
testing = "test" in env["BUILD_TYPE"]

sources = ["engine/src", f"boards/{env['PIOENV']}"]
sources += ["link"] if testing else env.GetProjectOption("custom_app").split()
includes = [".", "boards", "runtime", "link", "engine/include", *sources]
if board.microphone:
    sources.append("audio/src")
    includes.append("audio/include")

model_directory = env.GetProjectOption("custom_model", None)
if model_directory:
    sources.append(model_directory)
    includes.append(model_directory)

env.Replace(PROGNAME="tests" if testing else "firmware", PROGSUFFIX=get_program_suffix(board))
compiler = find_compiler(board)
env.Replace(
    CC=[Literal(argument) for argument in compiler.compile],
    LINK=[Literal(argument) for argument in compiler.link],
    _LIBFLAGS=list(compiler.libraries),
)
env.Append(
    CFLAGS=["-std=c99"],
    CPPDEFINES=[
        ("BOARD_NAME", env.StringifyMacro(target.get_short_name(board))),
        ("BOARD_CLOCK_HZ", f"{board.clock_hz}u"),
        ("BOARD_TICK_HZ", f"{board.tick_hz}u"),
        ("BOARD_BAUD", f"{board.baud}u"),
        ("BOARD_MICROPHONE", int(board.microphone)),
        ("BOARD_RUN_FROM_RAM", int(board.run_from_ram)),
        ("BOARD_WIDE_MICROPHONE", int(board.wide_microphone)),
        ("BOARD_FLASH_END", f"{board.flash_start + board.flash_bytes}u"),
        ("BOARD_FLASH_PAGE_BYTES", f"{board.flash_page_bytes}u"),
        ("BOARD_WORD_STORE_BYTES", f"{board.word_store_bytes}u"),
    ],
    CPPPATH=[env.Dir(str(firmware / directory)) for directory in includes],
)

if board.is_native:
    if sanitizers := env.GetProjectOption("custom_sanitizers", ""):
        checks = [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
        env.Append(CCFLAGS=checks, LINKFLAGS=checks)
else:
    sources.append("runtime")
    # Tests get more, so that they can report an engine that exceeds the default.
    default_stack_bytes = STACK_BYTES * (2 if testing else 1)
    stack_bytes = int(env.GetProjectOption("custom_stack_bytes", default_stack_bytes))
    script = build_directory / env.subst("${PROGNAME}.ld")
    script.write_text(render_linker_script(board, stack_bytes), encoding="utf-8")
    env.Replace(LDSCRIPT_PATH=os.path.relpath(script))

env.Replace(SRC_FILTER=[f"+<{directory}/>" for directory in sources])
if testing:
    env.Append(CPPPATH=[env.Dir(str(firmware / "engine/src"))])
elif model_directory is None:
    from sayso.toolchain.default_model import load_default_model
    from sayso.toolchain.generate import write_model_sources

    write_model_sources(load_default_model(), build_directory / "model", force=True)
    env.Append(CPPPATH=["$BUILD_DIR/model"])
    env.Append(PIOBUILDFILES=["$BUILD_DIR/model/sayso_model.c"])

program = env.BuildProgram()
env.Default(program)


def write_image(suffix, convert):
    def write_target(target, source, env):
        Path(target[0].abspath).write_bytes(convert(Path(source[0].abspath)))

    action = env.VerboseAction(write_target, "Writing $TARGET")
    env.Default(env.Command(f"$BUILD_DIR/${{PROGNAME}}.{suffix}", program, action))


def write_ram_script(target, source, env):
    """Rewrite the linker script for a second link, now that the program's size is known."""
    flash_symbols = select_flash_symbols(Path(target[0].abspath), board.ram_bytes)
    text = render_linker_script(board, stack_bytes, flash_symbols)
    script.write_text(text, encoding="utf-8")


if board.run_from_ram:
    env.AddPostAction(
        program, [env.VerboseAction(write_ram_script, "Placing $TARGET in RAM"), "$LINKCOM"]
    )
if not board.is_native:
    env.Depends(program, str(script))
    write_image("bin", to_bin)
    write_image("hex", to_hex)
if board.uf2_family:
    write_image("uf2", lambda elf: to_uf2(to_bin(elf), board.flash_start, int(board.uf2_family, 0)))
