import json
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp

from sayso import api
from sayso.audio import noises, write_wav
from sayso.corpus import Corpus, read_corpus
from sayso.corpus.endpointing import find_keyword
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.training.encoder import background_model
from sayso.training.encoder.network import normalise_l2
from sayso.training.pretraining.background import fit_background_model
from support.speech import make_speech
from support.utterances import invoke_cli

ENTRIES = ["light", "light off", "music on", "music off", "7", "lamp=/tɛlɪvɪʒən/", "fan=computer"]


@pytest.fixture(scope="module")
def training():
    return api.train(words=ENTRIES, board="microbit")


def detect_keywords(model, text, voice="en-us"):
    return [result.word for result in api.spot(model, [make_speech(text, 0, voice)])]


@pytest.mark.parametrize("voice", ["en-us", "en-us+f3"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, [text]) for text in ENTRIES[:4]),
        *[("seven", ["7"]), ("television", ["lamp"]), ("computer", ["fan"])],
        *((text, []) for text in ["lamp", "fan", "window", "good morning"]),
    ],
)
def test_keywords_are_detected_by_their_pronunciation(training, text, expected, voice):
    assert detect_keywords(training.model, text, voice) == expected


@pytest.mark.parametrize("generate", [noises.generate_tones, noises.generate_clatter])
def test_non_speech_is_not_detected(training, generate):
    signal = generate(np.random.default_rng(0), 60 * api.RATE)
    samples = (signal * 8000 / abs(signal).max()).astype(np.int16)
    assert list(api.spot(training.model, [samples])) == []


def test_only_a_part_of_another_keyword_is_held_off(training):
    hold_offs = dict(zip(training.model.words, training.model.frames.word_patience, strict=True))
    assert hold_offs.pop("light") > 17
    assert set(hold_offs.values()) == {2}


def test_a_phrase_may_have_a_pause_of_over_half_a_second(training):
    utterances = (make_speech(text, 0, "en-us") for text in ("light", "off"))
    first, second = (u[find_keyword(u).start : find_keyword(u).end] for u in utterances)
    samples = np.concatenate([np.pad(first, (8000, 4400)), np.pad(second, (0, 8000))])
    assert [result.word for result in api.spot(training.model, [samples])] == ["light off"]


def test_a_threshold_does_not_depend_on_the_other_keywords(training):
    models = training.model, api.train(words=["7"], board="microbit").model
    first, second = (model.threshold + model.get_score_offset("7") for model in models)
    assert abs(first - second) <= 1


def test_background_raises_only_the_thresholds_that_it_reaches(training, tmp_path):
    write_wav(tmp_path / "a.wav", np.tile(make_speech("heaven, uh huh, yes", 0, "en-us"), 150))
    models = training.model, api.train(words=ENTRIES, board="microbit", background=tmp_path).model
    before, after = (
        np.array([model.threshold + model.get_score_offset(word) for word in ("7", "music on")])
        for model in models
    )
    assert after[0] > before[0] + 8
    assert abs(after[1] - before[1]) <= 4


def test_one_voice_and_typed_keywords_share_the_bundled_encoder(speech_corpus):
    clips = read_corpus(speech_corpus.train).clips
    own = [replace(clip, speaker="me") for clip in clips if clip.speaker == clips[0].speaker]
    result = api.train(Corpus(tuple(own)), words=["Stop", "window"], board="microbit")
    assert result.model.words == (*speech_corpus.words, "window")
    assert result.model.teachable == load_encoder_only_model("medium").teachable
    assert detect_keywords(result.model, "window") == ["window"]
    assert detect_keywords(result.model, "good morning") == []
    assert api.evaluate(result.model, speech_corpus.test).accuracy >= 0.8


def test_result_shows_pronunciations_and_claims_no_accuracy(training):
    assert "7: /sˈɛvən/" in training.summary()
    assert training.as_json()["pronunciations"]["lamp"] == "tɛlɪvɪʒən"
    assert training.as_json()["expected_accuracy"] is None
    assert training.cost.fits


def test_only_the_wake_word_needs_silence_around_it(training):
    model = api.train(words=ENTRIES, board="microbit", wake="FAN").model
    assert (training.model.template_lengths - model.template_lengths).tolist() == [2] * 6 + [0]
    assert detect_keywords(model, "music on") == []
    assert detect_keywords(model, "computer, music on") == ["fan", "music on"]


def test_command_takes_every_value_after_words_and_repeats_the_api(training, tmp_path):
    options = "-o", tmp_path / "m.sayso", "--board", "microbit", "--json"
    result = invoke_cli("train", "--words", *ENTRIES, *options)
    assert json.loads(result.stdout)["words"] == list(training.model.words)
    assert api.load_model(tmp_path / "m.sayso").id == training.model.id


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give a corpus, or type"),
        ({"words": ["stop"], "method": "itakura"}, "needs a corpus"),
        ({"words": ["電気"], "language": "ja"}, "電気"),
    ],
)
def test_invalid_combinations_are_rejected(arguments, cause):
    with pytest.raises(api.UsageError, match=cause):
        api.train(**arguments)


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_log_likelihood_equals_the_direct_mixture_density(seed):
    random = np.random.default_rng(seed)
    windows = random.normal(0, 0.3, (6, background_model.HISTORY_STEPS + 1, 4)).astype(np.float32)
    model = background_model.init_background_model(random, jnp.asarray(windows[:, 0]))
    model = model._replace(gates=random.normal(size=model.gates.shape), shift=100 * model.shift)
    logits, shifts = background_model._predict_mixture(model, windows[:, :-1].reshape(6, -1))
    means = model.means + model.gates[:, None] * shifts[:, None]
    errors = (windows[:, -1:] - means) / np.exp(model.log_deviations)
    densities = log_softmax(logits, axis=1) - (errors**2 / 2 + model.log_deviations).sum(axis=2)
    actual = background_model.compute_log_likelihood(model, windows)
    assert actual == pytest.approx(logsumexp(densities, axis=1).mean(), rel=1e-3)


def test_generator_learns_the_order_of_a_sequence():
    random = np.random.default_rng(0)
    cycle = np.tile(np.eye(4, dtype=np.float32), (200, 1))
    vectors = np.asarray(normalise_l2(cycle + random.normal(0, 0.05, cycle.shape)))
    model, _ = fit_background_model(random, vectors, 150, batch_size=32)
    states = background_model.generate_vectors(model, random, 40, 8).argmax(axis=2)
    assert (np.diff(states, axis=0) % 4 == 1).mean() > 0.95


def test_a_typed_keyword_joins_a_tuned_model(speech_corpus):
    result = api.train(speech_corpus.train, words=["tv=television"], board="microbit", effort=0.2)
    assert result.model.words == (*speech_corpus.words, "tv")
    assert result.model.teachable != load_encoder_only_model("medium").teachable
    assert detect_keywords(result.model, "television") == ["tv"]
    assert detect_keywords(result.model, "good morning") == []
    assert api.evaluate(result.model, speech_corpus.test).accuracy >= 0.8
