"""The slots of a result in C, against their definition in Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sayso.engine import spot
from sayso.engine.binding import NativeModel, ffi, lib
from sayso.model.file import decode_model, encode_model
from sayso.model.keyword_ids import release_reserved_ids, reorder_keywords
from sayso.toolchain.generate import render_model_sources
from support.random_models import add_random_grammar, create_tuned_model, make_vowel

MODEL = add_random_grammar(create_tuned_model())
NATIVE = NativeModel(MODEL)
AUDIO = np.concatenate([make_vowel(seed) for seed in range(6)])


def read_slots(model, word, code):
    result, value = ffi.new("sayso_result *", {"word": word, "slots": code}), ffi.new("int32_t *")
    slots = {}
    for slot in range(-1, 4):
        if lib.sayso_get_slot(model, result, slot, value):
            text = lib.sayso_get_slot_text(model, slot, value[0])
            name = ffi.string(lib.sayso_get_slot_name(model, slot)).decode()
            slots[name] = ffi.string(text).decode() if text else value[0]
    return slots


@given(st.integers(0, 2**32 - 1))
def test_c_and_python_decode_any_code_alike(code):
    intent = MODEL.intents[code % 2]
    expected = MODEL.grammar.decode_slots(intent, code)
    assert read_slots(NATIVE.struct, MODEL.words.index(intent), code) == expected


def test_a_keyword_has_no_slots():
    code = MODEL.grammar.slots[1].encode(15)
    assert read_slots(NATIVE.struct, MODEL.words.index("set"), code) == {"level": 15}
    assert read_slots(NATIVE.struct, MODEL.words.index("on"), code) == {}
    without_grammar = NativeModel(create_tuned_model())
    assert read_slots(without_grammar.struct, 0, code) == {}


def test_detections_survive_the_model_file_and_renumbering():
    expected = list(spot(MODEL, [AUDIO]))
    assert any(result.slots for result in expected)
    assert list(spot(decode_model(encode_model(MODEL)), [AUDIO])) == expected
    reordered = reorder_keywords(MODEL, ("unused", *MODEL.words[::-1]))
    assert list(spot(release_reserved_ids(reordered), np.array_split(AUDIO, 77))) == expected


def test_the_header_names_intents_slots_and_values():
    header = render_model_sources(MODEL)["sayso_model.h"]
    for constant in "INTENT_STOP = 4", "SLOT_LEVEL = 1", "VALUE_COLOUR_GRUN = 1":
        assert f"SAYSO_{constant}" in header
