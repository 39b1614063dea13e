"""The making of the shipped encoders, on a few synthetic sentences."""

from dataclasses import replace
from itertools import groupby

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.audio import RATE, read_audio, write_wav
from sayso.base.errors import SaysoError
from sayso.corpus.endpointing import find_keyword
from sayso.engine import compute_features
from sayso.training.encoder.network import DELAY_HOPS, encode_frames, unpack_layers
from sayso.training.encoder.phones import PHONES, SILENCE, compute_contexts, parse_ipa, to_states
from sayso.training.encoder.pretrained import SHAPES, load_pretrained
from sayso.training.pretraining import alignment, batches
from sayso.training.pretraining.corpora import find_transcripts
from sayso.training.pretraining.examples import Examples
from support.random_models import make_vowel


@given(st.text())
def test_parse_ipa_returns_phones_between_silences(ipa):
    phones = parse_ipa(ipa)
    assert phones[0] == phones[-1] == SILENCE
    assert all(0 <= phone < PHONES for phone in phones)
    assert [phone for phone, _ in groupby(phones)] == phones


def test_stress_and_length_are_dropped_and_near_phones_merged():
    assert parse_ipa("ˈkʰɑːt, ɡʊd") == parse_ipa("qɒt gʊɖ") != parse_ipa("kɑt kʊd")


find_best_path = jax.jit(alignment.find_best_path)


@settings(max_examples=20, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 3)), min_size=1, max_size=9))
def test_viterbi_finds_the_one_path_that_fits(words):
    durations = [0, *(frames for word in words for frames in word)]
    expected, indices = np.repeat(range(len(durations)), durations), np.arange(20)
    scores = np.full((70, 20), -5, np.float32)
    scores[np.arange(len(expected)), expected] = 0
    path = find_best_path(
        scores, np.where(indices < len(durations), indices % 2, -1), len(expected)
    )
    assert path[: len(expected)].tolist() == expected.tolist()


def test_frame_context_holds_the_aligned_phones():
    states = to_states([0, 5, 0, 7, 9, 0, 3, 0])
    labels = compute_contexts(states, np.array([0, 1, 2, 2, 4, 5, 6, 7, 8, 9, 10]))
    assert labels.tolist() == [
        *([0, 0, 0, 0], [10, 0, 7, 0], [11, 0, 7, 0], [11, 0, 7, 0], [14, 5, 9, 0], [15, 5, 9, 0]),
        *([18, 7, 0, 5], [19, 7, 0, 5], [0, 0, 0, 0], [6, 0, 0, 0], [7, 0, 0, 0]),
    ]


def test_test_languages_and_test_speakers_are_never_read(tmp_path):
    with pytest.raises(SaysoError, match="none of the corpora"):
        find_transcripts(tmp_path)
    for name in ("cv-corpus-6.1/de", "cv-corpus-6.1/ar", "cv-corpus-6.1/lt"):
        write_wav(tmp_path / name / "clips" / "a.wav", make_vowel(0))
        (tmp_path / name / "validated.tsv").write_text('path\tsentence\na.wav\t"Ja\nb.wav\tgone\n')
    write_wav(tmp_path / "speech_commands" / "stop" / "0000000b_nohash_0.wav", make_vowel(0))
    (tmp_path / "speech_commands" / "testing_list.txt").write_text("bed/0000000c_nohash_0.wav")
    for speaker in ("0000000a", "0000000b", "0000000c"):
        write_wav(tmp_path / "speech_commands" / "bed" / f"{speaker}_nohash_0.wav", make_vowel(0))
    found = [(each.path.name, each.text, each.language) for each in find_transcripts(tmp_path)]
    assert found == [("a.wav", '"Ja', "de"), ("0000000b_nohash_0.wav", "bed", "en-us")]


def test_batch_labels_lag_the_frames_by_the_encoder_delay():
    values = np.arange(2000)[:, None] % 100
    examples = Examples(values.repeat(48, axis=1), values.repeat(4, axis=1))
    corpus = batches.load_corpus(examples, np.random.default_rng(0))
    corpus = corpus._replace(transforms=jnp.eye(48)[None], offsets=0 * corpus.offsets)
    frames, labels, _ = jax.jit(batches.sample_batch, static_argnums=2)(
        corpus, jax.random.key(0), 8
    )
    last_hops = np.arange(1, len(frames), 2)[DELAY_HOPS:]
    assert (labels[DELAY_HOPS:, :, 0] == frames[last_hops - DELAY_HOPS, :, 0]).all()


@pytest.mark.parametrize("size", SHAPES)
def test_pretrained_embeddings_of_trimmed_and_padded_utterances_match(size, speech_corpus):
    front_end = replace(SHAPES[size].front_end, sample_rate=RATE)
    layers, random, cosines = unpack_layers(load_pretrained(size)), np.random.default_rng(0), []

    def compute_embeddings(samples, first):
        frames, hops = compute_features(samples, front_end)
        steps = encode_frames(layers, np.resize(frames, (100, 1, frames.shape[1])))
        return steps[(np.searchsorted(hops, first) + DELAY_HOPS) // 2 :][1:6, 0]

    for path in sorted(speech_corpus.train.glob("*/*"))[::4]:
        samples = read_audio(path)
        word = find_keyword(samples)
        trimmed = samples[word.start + 400 : word.end]
        room = random.normal(0, trimmed.std() / 100, 16 * 160).astype(np.int16)
        cosines.append(
            (compute_embeddings(trimmed, 0) * compute_embeddings(np.append(room, trimmed), 16))
            .sum(axis=1)
            .mean()
        )
    assert np.mean(cosines) > 0.83  # Encoders that never heard a trimmed take get under 0.8.


@pytest.mark.parametrize(("size", "shape"), SHAPES.items())
def test_pretrained_shapes_match_the_cost_model(size, shape):
    assert [layer.weights.shape for layer in unpack_layers(load_pretrained(size))] == [
        (shape.inputs, shape.width),
        *[(shape.width, shape.width)] * shape.blocks,
        (shape.width, shape.outputs),
    ]
