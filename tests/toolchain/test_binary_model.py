"""The binary model's writer and its C loader."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile
from msgspec import structs

from sayso.base.errors import SaysoError, UsageError
from sayso.engine import count_work_words, spot
from sayso.engine.binding import NativeModel, ffi, lib
from sayso.model.file import load_model
from sayso.toolchain.binary_model import encode_binary_model, export_binary
from support.binary_models import LoadedModel, run_fuzzer, spot_with_loaded_model
from support.random_models import (
    add_random_grammar,
    create_itakura_model,
    create_tuned_model,
    create_wideband_model,
    enable_dual_phase,
    make_blocks_sparse,
    make_vowel,
)

RELEASED = Path(__file__).parents[1] / "model" / "released_models"
SMALL_MODEL = create_tuned_model(width=16, blocks=1, inputs=16, length=2)


def seal_file(content):
    """Return `content` with its size and CRC corrected."""
    body = struct.pack("<I", len(content)) + content[12:]
    return content[:4] + struct.pack("<I", zlib.crc32(body)) + body


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.sayso")), ids=lambda path: path.stem)
def test_a_loaded_model_has_the_fields_and_detections_of_its_source(path):
    model = load_model(path)
    model = replace(model, threshold=-100_000, wake=None)
    loaded = LoadedModel(encode_binary_model(model))
    assert loaded.status == lib.SAYSO_OK
    assert loaded.loaded.work_words == count_work_words(model)
    for name, expected in model.engine_fields.items():
        actual = getattr(loaded.struct, name)
        if isinstance(expected, int):
            assert actual == expected, name
        else:
            assert ffi.buffer(actual, expected.nbytes)[:] == expected.tobytes(), name
    stream = soundfile.read(RELEASED / "stream.flac", dtype="int16")[0]
    samples = stream[:: 16_000 // model.sample_rate].copy()
    expected = list(spot(model, [samples], model.sample_rate))
    assert expected
    assert spot_with_loaded_model(model, loaded, samples) == expected


def test_a_loaded_grammar_reports_the_same_slots():
    model = add_random_grammar(create_tuned_model())
    expected = list(spot(model, [make_vowel(0)]))
    assert any(result.slots for result in expected)
    loaded = LoadedModel(encode_binary_model(model))
    assert spot_with_loaded_model(model, loaded, make_vowel(0)) == expected


def test_every_truncation_and_byte_change_is_reported_as_corrupt():
    content = encode_binary_model(SMALL_MODEL)
    for index in range(len(content)):
        changed = content[:index] + bytes([content[index] ^ 1 << index % 8]) + content[index + 1 :]
        assert LoadedModel(content[:index]).status == lib.SAYSO_DAMAGED
        assert LoadedModel(changed).status == lib.SAYSO_DAMAGED


def test_erased_flash_after_the_file_is_ignored():
    content = encode_binary_model(SMALL_MODEL)
    loaded = LoadedModel(content + b"\xff" * 99)
    assert (loaded.status, loaded.loaded.file_bytes) == (lib.SAYSO_OK, len(content))


@pytest.mark.parametrize("adapt", [lambda model: model, enable_dual_phase])
def test_a_loaded_sparse_encoder_has_the_detections_of_its_source(adapt):
    model = replace(adapt(make_blocks_sparse(create_wideband_model(width=64))), threshold=-1000)
    loaded, samples = LoadedModel(encode_binary_model(model)), make_vowel(0).repeat(2)
    expected = list(spot(model, [samples], model.sample_rate))
    assert expected
    assert spot_with_loaded_model(model, loaded, samples) == expected


@pytest.mark.parametrize(
    "edit",
    [
        lambda content: content[:12] + struct.pack("<I", 2) + content[16:],
        lambda content: content + struct.pack("<Ii", 4 << 8 | 255, 1),
        lambda content: content.replace(b"on\0off\0up\0", b"on\0off\0upp"),
        lambda content: content.replace(b"on\0off\0up\0", b"\0onoff\0up\0"),
    ],
    ids=["newer version", "unknown field", "unterminated name", "empty name"],
)
def test_an_unsupported_file_leaves_a_model_that_sayso_init_rejects(edit):
    loaded = LoadedModel(seal_file(edit(encode_binary_model(SMALL_MODEL))))
    assert loaded.status == lib.SAYSO_WRONG_FORMAT
    engine, work = ffi.new("sayso_engine *"), ffi.new("int32_t[1000]")
    status = lib.sayso_init(engine, loaded.struct, work, len(work), ffi.NULL, ffi.NULL)
    assert status == lib.SAYSO_WRONG_FORMAT


def test_a_misaligned_file_is_rejected():
    content = encode_binary_model(SMALL_MODEL)
    buffer, loaded = ffi.new("char[]", b"\0\0" + content), ffi.new("sayso_binary_model *")
    status = lib.sayso_load_model(loaded, buffer + 2, len(content), ffi.NULL)
    assert status == lib.SAYSO_WRONG_FORMAT


def test_a_vocabulary_runs_on_the_encoder_of_a_loaded_or_compiled_in_model(tmp_path):
    first, second = create_tuned_model(), create_tuned_model(("a", "b"))
    second = replace(second, frames=structs.replace(second.frames, layers=first.layers))
    size = export_binary(second, tmp_path / "second.bin", encoder_from=first)
    assert size < second.frames.vectors.nbytes + 300
    expected = list(spot(second, [make_vowel(0)]))
    assert expected
    for source in LoadedModel(encode_binary_model(first)), NativeModel(first):
        loaded = LoadedModel((tmp_path / "second.bin").read_bytes(), source.struct)
        assert spot_with_loaded_model(second, loaded, make_vowel(0)) == expected


def test_a_vocabulary_rejects_a_missing_or_different_encoder(tmp_path):
    *layers, last = SMALL_MODEL.layers
    frames = structs.replace(SMALL_MODEL.frames, layers=(*layers, structs.replace(last, shift=8)))
    different = replace(SMALL_MODEL, frames=frames)
    content, native = encode_binary_model(SMALL_MODEL, omit_encoder=True), NativeModel(different)
    assert LoadedModel(content).status == lib.SAYSO_WRONG_ENCODER
    assert LoadedModel(content, native.struct).status == lib.SAYSO_WRONG_ENCODER
    with pytest.raises(UsageError, match="different encoders"):
        export_binary(SMALL_MODEL, tmp_path / "model.bin", encoder_from=different)


def test_export_replaces_only_a_binary_model_unless_forced(tmp_path):
    path = tmp_path / "model.bin"
    path.write_bytes(b"firmware")
    with pytest.raises(SaysoError, match=r"model\.bin.*--force"):
        export_binary(SMALL_MODEL, path)
    assert path.read_bytes() == b"firmware"
    export_binary(create_itakura_model(), path, force=True)
    export_binary(SMALL_MODEL, path)
    assert path.read_bytes() == encode_binary_model(SMALL_MODEL)


def test_no_mutant_causes_a_memory_error_or_undefined_behaviour(tmp_path):
    assert min(run_fuzzer(tmp_path, rounds=100, optimisation="-O0")) > 50
