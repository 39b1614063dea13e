"""The C API's runtime controls, with every method."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from sayso.audio import RATE
from sayso.base.errors import UsageError
from sayso.cli.common import open_model
from sayso.engine import Recognizer, recognize, spot
from sayso.engine.binding import ffi, lib
from sayso.model.file import load_model, save_model
from sayso.model.keyword_ids import assign_keyword_ids, remove_keyword, reorder_keywords
from support.random_models import (
    create_format_1_model,
    create_itakura_model,
    create_tuned_model,
    make_vowel,
)
from support.utterances import invoke_cli, make_noise

MODEL = create_itakura_model()
ON, OFF, UP = (make_vowel(seed) for seed in range(3))
SPEECH = np.concatenate([make_vowel(seed) for seed in range(12)])
METHODS = {
    "itakura": replace(MODEL, threshold=-(1 << 20)),
    "tuned": replace(create_tuned_model(), threshold=-400),
    "format 1": replace(create_format_1_model(), threshold=-(1 << 14)),
}
parametrize_methods = pytest.mark.parametrize("model", METHODS.values(), ids=METHODS)


def generate_pause(seconds):
    return make_noise(seconds, level=3)


def detect_keywords(recognizer, *sounds):
    return [
        detected.word
        for detected in recognizer.push(np.concatenate([*sounds, generate_pause(0.2)]))
    ]


@parametrize_methods
def test_inactive_keyword_is_equivalent_to_a_removed_one(model):
    baseline = list(spot(model, [SPEECH]))
    word = baseline[0].word
    recognizer = Recognizer(model)
    lib.sayso_set_word_active(recognizer.engine, model.words.index(word), False)
    detected = recognizer.push(SPEECH) + recognizer.finish()
    assert detected == list(spot(remove_keyword(model, word), [SPEECH])) != []
    assert recognizer.best(True) == recognize(remove_keyword(model, word), SPEECH, True)


@parametrize_methods
def test_no_match_spans_an_inactive_period(model):
    recognizer = Recognizer(model)
    recognizer.push(ON[:4800])
    lib.sayso_set_word_active(recognizer.engine, lib.SAYSO_ALL_WORDS, False)
    assert recognizer.push(ON[2800:4800]) == []
    lib.sayso_set_word_active(recognizer.engine, lib.SAYSO_ALL_WORDS, True)
    detected = recognizer.push(np.concatenate([ON[4800:], generate_pause(1), SPEECH]))
    assert detected
    assert detected[0].start > 0.6


@parametrize_methods
def test_keyword_sensitivity_moves_only_its_threshold(model):
    baseline = list(spot(model, [SPEECH]))
    best = max(baseline, key=lambda detected: detected.score)
    strict = replace(model, threshold=best.score + 50_000, score_span=100_000)
    assert list(spot(strict, [SPEECH])) == []
    sensitive = strict.adjusted(word_sensitivities={best.word.upper(): 100})
    detected = list(spot(sensitive, [SPEECH]))
    assert {result.word for result in detected} == {best.word}
    recognizer = Recognizer(strict)
    lib.sayso_set_word_sensitivity(recognizer.engine, model.words.index(best.word), 1000)
    assert recognizer.push(SPEECH) + recognizer.finish() == detected
    assert sensitive.id != strict.id


@pytest.mark.parametrize("word", [-1, -4, 3, 2**31 - 1])
def test_invalid_keyword_id_is_ignored(word):
    recognizer = Recognizer(MODEL)
    lib.sayso_set_word_active(recognizer.engine, word, False)
    lib.sayso_set_word_sensitivity(recognizer.engine, word, 0)
    lib.sayso_set_wake_word(recognizer.engine, word)
    assert detect_keywords(recognizer, ON, OFF, UP) == ["on", "off", "up"]


@pytest.mark.parametrize(
    ("seconds", "renew", "count"), [(0.2, True, 0), (2, False, 2), (2, True, 4), (5, False, 4)]
)
def test_wake_window_has_the_requested_length_and_renewal(seconds, renew, count):
    stored = Recognizer(MODEL.adjusted(wake="up", wake_window=seconds, renew=renew))
    called = Recognizer(MODEL)
    lib.sayso_set_wake_word(called.engine, 2)
    lib.sayso_set_wake_window(called.engine, round(1000 * seconds), renew)
    for recognizer in stored, called:
        assert detect_keywords(recognizer, ON, UP, ON, ON, ON, ON) == ["up"] + ["on"] * count


def test_open_window_opens_it_and_each_change_calls_the_handler_once():
    recognizer, events = Recognizer(MODEL), []
    engine = recognizer.engine
    handler = ffi.callback("void(void *, bool)", lambda _, now: events.append((now, engine.now)))
    lib.sayso_on_window(engine, handler)
    lib.sayso_set_wake_word(engine, lib.SAYSO_WAKE_BY_CALL)
    lib.sayso_set_wake_window(engine, 2000, False)
    assert detect_keywords(recognizer, ON) == []
    lib.sayso_open_window(engine)
    lib.sayso_open_window(engine)
    assert lib.sayso_window_is_open(engine)
    assert detect_keywords(recognizer, ON, generate_pause(2), OFF) == ["on"]
    assert events == [(True, 60), (False, 160)]
    lib.sayso_open_window(engine)
    lib.sayso_close_window(engine)
    assert detect_keywords(recognizer, ON) == []
    lib.sayso_open_window(engine)
    lib.sayso_reset(engine)
    assert [now for now, _ in events] == [True, False] * 3


@parametrize_methods
def test_no_detection_is_pending_once_the_engine_is_quiet(model):
    recognizer = Recognizer(model)
    detected = recognizer.push(ON[:4800])
    assert not lib.sayso_is_quiet(recognizer.engine)
    blocks = iter(np.concatenate([ON[4800:], generate_pause(1)]).reshape(-1, 160))
    while not lib.sayso_is_quiet(recognizer.engine):
        detected += recognizer.push(next(blocks))
    assert detected
    assert recognizer.finish() == []


def test_wake_window_closes_before_the_engine_is_quiet():
    recognizer = Recognizer(MODEL.adjusted(wake="up", wake_window=3))
    assert detect_keywords(recognizer, UP) == ["up"]
    while not lib.sayso_is_quiet(recognizer.engine):
        recognizer.push(generate_pause(0.1))
    assert detect_keywords(recognizer, ON) == []


@given(st.integers(0, 400), st.integers(1, 999))
def test_ignored_audio_is_not_detected_and_advances_the_clock(lead, block):
    recognizer = Recognizer(MODEL)
    before, after = (
        np.concatenate([generate_pause(lead / RATE), ON[:6000]]),
        np.concatenate([OFF, UP]),
    )
    detected = recognizer.push(before)
    lib.sayso_ignore(recognizer.engine, 1000)
    for first in range(0, len(after), block):
        detected += recognizer.push(after[first : first + block])
    detected += recognizer.finish()
    assert [result.word for result in detected] == ["on", "up"]
    assert detected[1].start == pytest.approx(len(before) / RATE + 1.3, abs=0.06)
    assert recognizer.engine.now == (len(before) + len(after)) // 160 + lib.SAYSO_PADDING_HOPS


def test_noise_floor_is_preserved_across_ignored_audio():
    recognizer, noise = Recognizer(MODEL), make_noise(2, level=300)
    recognizer.push(noise)
    lib.sayso_ignore(recognizer.engine, 200)
    assert not lib.sayso_is_quiet(recognizer.engine)
    recognizer.push(noise[:2400])
    assert lib.sayso_is_quiet(recognizer.engine)


def test_keyword_ids_are_stable_and_never_reused():
    assert assign_keyword_ids(("up", "gone", "ON"), ("off", "on", "up")) == (
        "up",
        "gone",
        "on",
        "off",
    )
    with pytest.raises(UsageError, match="limit is 100"):
        assign_keyword_ids([str(number) for number in range(100)], ["new"])


@parametrize_methods
def test_renumbering_preserves_detections(model):
    if "word_thresholds" in model.frames.fields:
        rules = {"word_thresholds": np.uint8([5, 0, 90])}
        model = replace(model, frames=structs.replace(model.frames, **rules))
    reordered = reorder_keywords(model, ("up", "gone", "on", "off"))
    assert reordered.known_words == ("up", "on", "off")
    assert list(spot(reordered, [SPEECH])) == list(spot(model, [SPEECH]))


def test_train_preserves_keyword_ids(speech_corpus, tmp_path):
    old, new = tmp_path / "old.sayso", tmp_path / "new.sayso"
    save_model(create_itakura_model(("stop", "gone", "left")), old)
    invoke_cli("train", speech_corpus.test, "-o", new, "--method", "itakura", "--keep-numbers", old)
    assert load_model(new).words == ("stop", "gone", "left", "open", "zoom in")
    assert (
        invoke_cli("report", new, speech_corpus.test, "-o", tmp_path / "page.html").exit_code == 0
    )


def test_info_shows_what_adjust_stored(tmp_path):
    path = tmp_path / "model.sayso"
    save_model(MODEL, path)
    options = "--sensitivity 60 --sensitivity OFF=25 --wake up --wake-window 2.5 --renew"
    invoke_cli("adjust", path, "-o", path, *options.split())
    info = json.loads(invoke_cli("info", path, "--json").stdout)
    assert [info[key] for key in ("wake", "wake_window", "renew")] == ["up", 2.5, True]
    assert [word["threshold"] for word in info["words"]] == [-1660, -1260, -1660]
    assert info["boards"]["microbit"]["fits"]
    assert '"up", for 2.5 s, renewed' in invoke_cli("info", path).stdout


@pytest.mark.parametrize("given", ["high", "101", "on=", "on=-1", "nonesuch=50", "=50"])
def test_invalid_sensitivity_is_rejected(tmp_path, given):
    save_model(MODEL, tmp_path / "model.sayso")
    with pytest.raises(UsageError):
        open_model(tmp_path / "model.sayso", [given])
