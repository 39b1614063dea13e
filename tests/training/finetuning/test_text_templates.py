"""Templates of text-defined keywords."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.corpus import read_clips, read_corpus
from sayso.training.encoder.phoneme_encoder import unpack_phoneme_encoder
from sayso.training.encoder.phones import SILENCE, compute_contexts, to_states
from sayso.training.encoder.pretrained import SHAPES, load_pretrained
from sayso.training.finetuning.plan import create_plan
from sayso.training.finetuning.text_templates import (
    build_text_template,
    find_transcriptions,
    transcribe_keyword,
)
from support.utterances import make_located_utterance


@pytest.fixture(scope="module")
def synthetic_corpus(speech_corpus):
    clips, keywords = read_corpus(speech_corpus.train).clips, speech_corpus.words
    pairs = zip(clips, read_clips(clips), strict=True)
    return clips, [
        make_located_utterance(audio, keywords.index(clip.word), True) for clip, audio in pairs
    ]


def test_keyword_is_text_defined_below_five_real_speakers(synthetic_corpus):
    clips, utterances = synthetic_corpus
    assert find_transcriptions(clips, utterances).keys() == {0, 1, 2, 3}
    for speaker_count, expected in (4, {0, 1, 2, 3}), (5, {1, 2, 3}):
        real = [replace(clips[0], speaker=f"s{index % speaker_count}") for index in range(9)]
        actual = find_transcriptions([*clips, *real], utterances + utterances[:1] * 9)
        assert actual.keys() == expected


@pytest.mark.parametrize("name", ["bigger", "7", "in", "zoom in on the picture", "..."])
def test_renamed_keyword_directory_is_not_transcribed(synthetic_corpus, name):
    clips, utterances = synthetic_corpus
    renamed = [replace(clip, word=name) if clip.word == "zoom in" else clip for clip in clips]
    assert find_transcriptions(renamed, utterances).keys() == {0, 1, 2}


def test_transcription_ignores_case_punctuation_and_underscores():
    expected = transcribe_keyword("lights on", "en")
    assert len(expected) == 2 * 7
    assert (expected[..., 0] != SILENCE).all()
    for text in ("Lights on!", "lights_on"):
        assert np.array_equal(transcribe_keyword(text, "en"), expected)


@settings(max_examples=10)
@given(st.sampled_from([*SHAPES]), st.lists(st.integers(1, 47), min_size=1), st.integers(5, 16))
def test_text_template_has_unit_vectors_for_any_phones(size, phones, length):
    states = to_states(phones)
    transcription = compute_contexts(states, np.arange(len(states)))[:, None].repeat(2, axis=1)
    template = build_text_template(
        unpack_phoneme_encoder(load_pretrained(size)), transcription, length
    )
    assert template.shape == (length, SHAPES[size].outputs)
    assert np.linalg.norm(template, axis=1) == pytest.approx(np.ones(length), abs=1e-4)


def test_encoder_is_frozen_only_if_all_keywords_are_text_defined(synthetic_corpus, speech_corpus):
    by_label = find_transcriptions(*synthetic_corpus)
    recorded, mixed, text_only = (
        create_plan(speech_corpus.words, synthetic_corpus[1], 5, 1, subset)
        for subset in ({}, {0: by_label[0]}, by_label)
    )
    assert text_only.encoder_rate == 0 < recorded.encoder_rate / 2 < mixed.encoder_rate
    rates = mixed.template_rates
    assert text_only.template_rates.max() < 0.2 < rates[0] < rates[1] == 1
