"""Parsing of manual device specifications."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.base.errors import UsageError
from sayso.targets.boards import read_board, serialize_board
from sayso.targets.devices import find_device

SPEC = "core=cortex-m0plus,clock=48MHz,flash=256kB,ram=32kB"


@pytest.mark.parametrize(
    "text",
    [
        SPEC,
        "Core = Cortex-M0+, Clock = 48 MHz, Flash = 256 KB, RAM = 32 KiB",
        "'ram=32k flash=0.25M core=M0+ clock=48000000'",
        "core=cortex-m0+;clock=48\N{NO-BREAK SPACE}MHz;flash=0x40000;ram=32768;\r\n",
    ],
)
def test_specification_accepts_equivalent_notations(text):
    chip = find_device(text)
    assert (chip.core, chip.clock_hz) == ("cortex-m0plus", 48_000_000)
    assert (chip.flash_bytes, chip.ram_bytes) == (262_144, 32_768)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("48MHz", "48", "clock .* unit"),
        ("256kB", "1,5MB", "flash cannot be '1,5MB'"),
        ("32kB", "32MHz", "ram cannot"),
        ("cortex-m0plus", "xtensa", "unknown core .* rv32imc"),
        ("cortex-m0plus", "cortex-m4+nodsp", "no option"),
        (",ram=32kB", "", "missing ram"),
        ("ram=", "rom=", "unknown key 'rom'"),
        ("ram=", "flash=", "exactly one"),
        ("32kB", "32kB,ram_start=0x1000", "overlap"),
        ("core=", "", "has no key"),
    ],
)
def test_invalid_specification_error_names_the_cause(old, new, cause):
    with pytest.raises(UsageError, match=cause):
        find_device(SPEC.replace(old, new))


@given(st.integers(0, len(SPEC)), st.integers(0, 3), st.text("0129kMx.,=+ -é", max_size=4))
def test_valid_specification_round_trips_as_json(tmp_path_factory, index, length, text):
    try:
        chip = find_device(SPEC[:index] + text + SPEC[index + length :])
    except UsageError:
        return
    directory = tmp_path_factory.mktemp("chip")
    (directory / "board.json").write_text(serialize_board(chip))
    assert read_board(directory) == chip
