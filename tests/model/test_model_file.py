import hashlib
import json
import os
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.base.errors import SaysoError
from sayso.engine import recognize
from sayso.model import Record, TrainingUtterance
from sayso.model.file import decode_model, encode_model, load_model, save_model
from sayso.toolchain.generate import render_model_sources
from support.random_models import create_itakura_model, create_tuned_model, make_vowel

RELEASED = Path(__file__).parent / "released_models"
RECORD = Record(
    (TrainingUtterance("ÜÇ", "ayşe", "ÜÇ/ayşe_1.wav", "00ff", "edited"),), ((0, 1),), "pico", 7
)
MODELS = [
    replace(make(("ÜÇ", 'a"*/b')), training=RECORD, wake="ÜÇ", sensitivity=60)
    for make in (create_itakura_model, lambda words: create_tuned_model(words, width=16, blocks=1))
]
files = st.sampled_from(
    [*map(encode_model, MODELS), *(path.read_bytes() for path in sorted(RELEASED.glob("*.sayso")))]
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


def append_checksum(body):
    return body + hashlib.sha256(body).digest()


def walk_json(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from walk_json(value[key])


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.method)
def test_a_saved_model_round_trips(model, tmp_path):
    save_model(model, tmp_path / "new directory" / "m.sayso")
    loaded = load_model(tmp_path / "new directory" / "m.sayso")
    assert (loaded.id, loaded.training) == (model.id, RECORD)
    assert render_model_sources(loaded) == render_model_sources(model)


@pytest.mark.parametrize(
    "name",
    [
        "v1-itakura",
        "v1-tuned",
        "v2-tuned",
        "v3-tuned",
        "v4-wide",
        "v5-trends",
        "v6-doubting",
        "v7-lull",
        "v8-staggered",
    ],
)
def test_released_formats_load_fully_and_keep_their_results(name):
    model = load_model(RELEASED / f"{name}.sayso")
    expected = json.loads((RELEASED / "answers.json").read_text())[name]
    assert (model.words, model.wake, model.sensitivity) == (("ÜÇ", 'a"*/b'), "ÜÇ", 60)
    utterances = RECORD.takes if name.startswith("v1") else model.training.takes
    assert (model.id, model.training) == (expected["id"], replace(RECORD, takes=utterances))
    result = recognize(
        model, make_vowel(1).repeat(model.sample_rate // 8000), True, model.sample_rate
    )
    assert (result.word, result.score) == (
        expected["word"],
        pytest.approx(expected["score"], rel=0.02, abs=9),
    )


@given(files, st.data())
def test_any_corruption_is_detected(content, data):
    index = data.draw(st.integers(0, len(content) - 1))
    flipped = bytes([content[index] ^ data.draw(st.integers(1, 255))])
    for corrupt in (
        content[:index],
        content[:index] + flipped + content[index + 1 :],
        content + b"\n",
    ):
        with pytest.raises(SaysoError):
            decode_model(corrupt)


@settings(max_examples=int(os.environ.get("SAYSO_FUZZ_EXAMPLES", 400)))
@given(files, st.data())
def test_a_fuzzed_file_with_a_valid_checksum_is_rejected_or_safe_to_run(content, data):
    (length,) = struct.unpack_from("<I", content, 12)
    header, arrays = json.loads(content[16 : 16 + length]), bytearray(content[16 + length : -32])
    if data.draw(st.booleans()):
        container, key = data.draw(st.sampled_from(list(walk_json(header))))
        container[key] = data.draw(st.integers(-2, 70) | json_values)
    else:
        arrays[data.draw(st.integers(0, 40))] = data.draw(st.integers(0, 255))
    text = json.dumps(header).encode()
    with suppress(SaysoError):
        model = decode_model(
            append_checksum(content[:12] + struct.pack("<I", len(text)) + text + arrays)
        )
        assert recognize(model, make_vowel(0)).word in (*model.words, None)
        assert render_model_sources(model)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"RIFF....WAVE", "not a Sayso model"),
        (encode_model(MODELS[0])[:-1], "corrupt or truncated"),
        (
            append_checksum(encode_model(MODELS[0])[:8] + struct.pack("<II", 10, 0)),
            "version 10.*upgrade",
        ),
    ],
)
def test_an_error_names_the_file_and_the_cause(content, cause, tmp_path):
    (tmp_path / "m.sayso").write_bytes(content)
    with pytest.raises(SaysoError, match=f"m.sayso: .*{cause}"):
        load_model(tmp_path / "m.sayso")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("sensitivity", 101, "sensitivity must be an integer from 0 to 100, not 101"),
        ("wake", "up", "wake must be None or 'ÜÇ' or .*, not 'up'"),
        ("template_lengths", MODELS[0].template_lengths * 0, "template_lengths must .*, not 0"),
        ("template_lengths", MODELS[0].template_lengths[:0], r"lengths.shape .*, not \(0,\)"),
    ],
)
def test_a_validation_error_names_the_field_and_the_value(field, value, message):
    with pytest.raises(ValueError, match=message):
        replace(MODELS[0], **{field: value})


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_only_the_previous_file(error, tmp_path, monkeypatch):
    def raise_error(_):
        raise error

    save_model(MODELS[0], tmp_path / "m.sayso")
    monkeypatch.setattr("os.fsync", raise_error)
    with pytest.raises((SaysoError, KeyboardInterrupt), match=r"m\.sayso.*No space|^$"):
        save_model(MODELS[1], tmp_path / "m.sayso")
    assert load_model(tmp_path / "m.sayso").id == MODELS[0].id
    assert [path.name for path in tmp_path.iterdir()] == ["m.sayso"]


def test_saving_through_a_symlink_keeps_the_symlink(tmp_path):
    (tmp_path / "latest.sayso").symlink_to("m.sayso")
    save_model(MODELS[0], tmp_path / "latest.sayso")
    assert load_model(tmp_path / "m.sayso").id == MODELS[0].id


def test_a_model_never_replaces_a_recording(tmp_path):
    (tmp_path / "utterance.wav").write_bytes(b"RIFF only copy")
    with pytest.raises(SaysoError, match="not a model"):
        save_model(MODELS[0], tmp_path / "utterance.wav")
    assert (tmp_path / "utterance.wav").read_bytes() == b"RIFF only copy"


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.method)
def test_a_model_file_names_no_speaker_and_no_recording(model, tmp_path, monkeypatch):
    save_model(model, tmp_path / "m.sayso")
    assert not any(text in (tmp_path / "m.sayso").read_bytes() for text in (b"e_1.wav", b"00ff"))
    assert "ayşe".encode() not in (tmp_path / "m.sayso").read_bytes()
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_: tmp_path / "another computer")
    loaded = load_model(tmp_path / "m.sayso")
    assert (loaded.id, loaded.training) == (model.id, replace(RECORD, takes=()))


def test_an_unwritable_home_directory_does_not_prevent_saving(tmp_path, monkeypatch):
    (tmp_path / "home").write_text("a file")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_: tmp_path / "home" / "sayso")
    save_model(MODELS[0], tmp_path / "m.sayso")
    assert load_model(tmp_path / "m.sayso").id == MODELS[0].id


@pytest.mark.parametrize("name", ["v1-itakura", "v1-tuned"])
def test_a_resaved_format_1_model_gives_the_same_result(name, tmp_path):
    old = load_model(RELEASED / f"{name}.sayso")
    save_model(old, tmp_path / "m.sayso")
    new = load_model(tmp_path / "m.sayso")
    assert (new.id, new.training) == (old.id, RECORD)
    assert recognize(new, make_vowel(1), forced=True) == recognize(old, make_vowel(1), forced=True)


@given(files, st.sampled_from([[2**62] * 100_000, [2**40, 0], [-1, -1], [2**26, 2**26]]))
def test_invalid_array_shapes_are_rejected(content, shape):
    (length,) = struct.unpack_from("<I", content, 12)
    header = json.loads(content[16 : 16 + length])
    (header["arrays"][0] if "arrays" in header else header["template_words"])["shape"] = shape
    text = json.dumps(header).encode()
    body = content[:12] + struct.pack("<I", len(text)) + text + content[16 + length : -32]
    with pytest.raises(SaysoError, match="malformed"):
        decode_model(append_checksum(body))
