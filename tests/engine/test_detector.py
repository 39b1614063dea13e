"""The context penalty, pauses and the decision between competing keywords."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from sayso.engine import Recognizer, compute_features, spot
from sayso.engine.binding import lib
from sayso.model import FrontEnd, Layer, Model, TunedFrames

PENALTY = 40
NOTES = 2200, 3100, 1300


def generate_tone(hertz, seconds, attenuation_db=0):
    """Return a tone whose level after pre-emphasis is independent of `hertz`."""
    omega = 2 * np.pi * hertz / 8000
    amplitude = 4000 * 10 ** (-attenuation_db / 20) / np.sin(omega / 2)
    return amplitude * np.sin(omega * np.arange(round(8000 * seconds)))


def generate_silence(seconds):
    return np.zeros(round(8000 * seconds))


def build_recording(*sounds):
    track = np.concatenate([generate_silence(3), *sounds, generate_silence(1)])
    return (track + np.random.default_rng(0).normal(0, 2, len(track))).astype(np.int16)


WEIGHTS = np.diag([1] * 14 + [0] * 2).astype(np.int8)


def embed_tone(hertz):
    vector = compute_features(build_recording(generate_tone(hertz, 1)), FrontEnd(13))[0][-50]
    return vector @ WEIGHTS / np.linalg.norm(vector @ WEIGHTS)


def create_model(note_counts=(2,), **changes):
    """Return a model with an identity encoder. Each keyword is the first few of `NOTES`."""
    layer = Layer(np.zeros((0, 16), np.int8), WEIGHTS, np.zeros(16, np.int16), 0, 0)
    units = np.repeat([embed_tone(hertz) for n in note_counts for hertz in NOTES[:n]], 3, axis=0)
    count = len(note_counts)
    rules = (np.full(count, value, np.uint8) for value in (0, PENALTY, 2))
    vectors, biases = np.rint(120 * units).astype(np.int8), np.full(count, -700, np.int16)
    frames = structs.replace(TunedFrames(vectors, (layer,), biases, *rules), **changes)
    keywords, lengths = tuple(f"{n} notes" for n in note_counts), 3 * np.uint8(note_counts)
    return Model(keywords, FrontEnd(13), np.arange(count, dtype=np.uint8), lengths, frames, 40, 64)


def generate_notes(*indices, seconds=0.12):
    return np.concatenate([generate_tone(NOTES[index], seconds) for index in indices])


def generate_hum(seconds, attenuation_db=0):
    return generate_tone(600, seconds, attenuation_db)


KEYWORD = generate_notes(0, 1)


def detect_keywords(model, *sounds):
    return [result.word for result in spot(model, [build_recording(*sounds)])]


def measure_penalties(model, *sounds):
    unpenalised = structs.replace(model.frames, word_talk_penalties=np.zeros(1, np.uint8))
    plain, penalised = (
        [result.score for result in spot(value, [build_recording(*sounds)])]
        for value in (replace(model, frames=unpenalised), model)
    )
    return [before - after for before, after in zip(plain, penalised, strict=True)]


def measure_extra_penalty(model, *sounds):
    """The detector allows for an encoder's delay. This one has none, so its own end counts."""
    return measure_penalties(model, *sounds)[-1] - measure_penalties(model, KEYWORD)[0]


def test_penalty_is_maximal_in_continuous_sound_and_small_in_silence():
    assert measure_penalties(create_model(), KEYWORD)[0] <= PENALTY / 8
    assert measure_penalties(create_model(), generate_hum(1.6), KEYWORD) == [PENALTY]


@given(st.floats(0.3, 0.6), st.floats(0.2, 0.4))
def test_penalty_grows_with_the_duration_of_the_context(seconds, more):
    short, long = (
        measure_extra_penalty(create_model(), generate_hum(value), KEYWORD)
        for value in (seconds, seconds + more)
    )
    assert 0 < short < long


def test_penalty_fades_from_6_to_12_db_under_the_keyword():
    full, partial, none = (
        measure_extra_penalty(create_model(), generate_hum(1.2, depth_db), KEYWORD)
        for depth_db in (4, 9, 14)
    )
    assert full > partial > none == 0


def test_sound_that_the_probe_rejects_is_no_context():
    direction = embed_tone(NOTES[0]) + embed_tone(NOTES[1]) - 2 * embed_tone(600)
    model = create_model(speech_probe=np.int8([*(120 * direction / abs(direction).max()), 0]))
    assert measure_extra_penalty(model, generate_hum(1.2), KEYWORD) <= 0


def test_context_ends_two_seconds_before_the_keyword():
    model = create_model()
    assert measure_extra_penalty(model, generate_hum(1), generate_silence(2.1), KEYWORD) == 0
    assert measure_extra_penalty(model, generate_hum(1), generate_silence(1), KEYWORD) > 0


def test_context_begins_after_the_previous_command():
    sounds = generate_hum(1.2), KEYWORD, generate_silence(0.4), KEYWORD
    assert measure_extra_penalty(create_model(), *sounds) <= 1


def test_a_wake_word_has_context_only_before_it():
    model = create_model().adjusted(wake="2 notes")
    assert measure_penalties(model, KEYWORD, generate_hum(1)) == [0]
    assert measure_penalties(model, generate_hum(1.2), KEYWORD)[0] > PENALTY / 2


def test_a_command_in_the_wake_window_has_no_penalty():
    model = create_model().adjusted(wake="2 notes")
    assert measure_penalties(model, KEYWORD, generate_hum(1.6), KEYWORD)[1] == 0


@given(st.integers(40, 120), st.floats(0, 1.5))
def test_scores_at_high_sensitivity_predict_the_default_detections(threshold, seconds):
    model = replace(create_model(), threshold=threshold)
    audio = [build_recording(generate_hum(seconds), KEYWORD)]
    sensitive = spot(model.adjusted(sensitivity=100), audio)
    passing = [result.score for result in sensitive if result.score >= model.threshold]
    assert passing == [result.score for result in spot(model, audio)]


def test_a_keyword_spans_a_pause_of_up_to_the_limit():
    counts = [
        len(detect_keywords(create_model(), generate_notes(0), pause, generate_notes(1)))
        for pause in map(generate_silence, (0.2, 0.6, 1.2))
    ]
    assert counts == [1, 1, 0]


def test_a_prefix_waits_while_the_longer_keyword_has_a_path():
    model = create_model((2, 3))
    assert detect_keywords(model, KEYWORD, generate_notes(2, seconds=0.2)) == ["3 notes"]
    assert detect_keywords(model, KEYWORD, generate_hum(0.6, 20)) == ["2 notes"]


def test_a_prefix_with_a_hold_off_outlasts_a_pause_and_keeps_the_engine_awake():
    model = create_model((2, 3), word_patience=np.uint8([lib.sayso_compute_hold_off(3), 2]))
    assert detect_keywords(model, KEYWORD, generate_silence(0.6), generate_notes(2)) == ["3 notes"]
    recognizer = Recognizer(model)
    assert recognizer.push(build_recording(KEYWORD)[:-4000]) == []
    assert not lib.sayso_is_quiet(recognizer.engine)
    assert [result.word for result in recognizer.finish()] == ["2 notes"]


def test_each_step_of_hold_off_delays_the_report_by_two_hops():
    recording = build_recording(KEYWORD, generate_hum(1, 30))

    def find_report_hop(steps):
        recognizer = Recognizer(create_model(word_patience=np.uint8([steps])))
        hops = enumerate(np.split(recording, len(recording) // 160))
        return next(index for index, samples in hops if recognizer.push(samples))

    assert find_report_hop(12) - find_report_hop(6) == 12


def test_a_keyword_repeated_within_its_hold_off_is_queued():
    model = create_model(word_patience=np.uint8([30]))
    assert len(detect_keywords(model, KEYWORD, KEYWORD, generate_hum(1, 30))) == 2
