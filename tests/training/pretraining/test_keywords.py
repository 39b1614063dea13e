"""The keywords that pre-training samples, and their losses."""

import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.training.encoder.phoneme_encoder import encode_contexts, unpack_phoneme_encoder
from sayso.training.encoder.phones import FIRST_CONSONANT, PHONES, compute_contexts, to_states
from sayso.training.encoder.pretrained import load_pretrained
from sayso.training.pretraining.keyword_losses import compute_keyword_losses
from sayso.training.pretraining.keywords import (
    CONTEXT_PHONES,
    EXCERPT_PHONES,
    MIN_PHONES,
    sample_keywords,
)

EXCERPT_COUNT = 8


def draw_keywords(seed, spoken, end):
    bounds = (np.full(EXCERPT_COUNT, index) for index in (CONTEXT_PHONES, end))
    return jax.device_get(jax.jit(sample_keywords)(jax.random.key(seed), spoken, *bounds))


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(3, EXCERPT_PHONES - 1))
def test_keywords_are_spoken_runs_and_near_misses_differ_in_at_most_three_phones(seed, end):
    alphabet = [0, 1, 2, FIRST_CONSONANT, FIRST_CONSONANT + 1]
    spoken = np.random.default_rng(seed).choice(alphabet, (EXCERPT_COUNT, EXCERPT_PHONES))
    texts = [bytes(row.tolist()) for row in spoken]
    for text, *keyword in zip(texts, *draw_keywords(seed, spoken, end), strict=True):
        phones, near_miss, count, occurs = keyword
        inner = text[CONTEXT_PHONES:end]
        assert (count >= MIN_PHONES) == (max(map(len, inner.split(b"\0"))) >= MIN_PHONES)
        if count >= MIN_PHONES:
            run = bytes(phones[CONTEXT_PHONES:][:count].tolist())
            assert run in inner
            assert 0 not in run
            assert all(occurs[index] for index, other in enumerate(texts) if run in other)
            assert not any(
                occurs[i] for i, other in enumerate(texts) if run not in other + other[-1:] * 11
            )
            edits = np.flatnonzero(phones != near_miss) - CONTEXT_PHONES
            assert len(edits) <= 3
            assert all(0 <= index < count for index in edits)
            assert ((phones >= FIRST_CONSONANT) == (near_miss >= FIRST_CONSONANT)).all()


def test_losses_are_low_only_when_each_excerpt_holds_its_keyword():
    encoder, random = unpack_phoneme_encoder(load_pretrained("medium")), np.random.default_rng(0)
    words = [[0, 0, *random.permutation(PHONES - 1)[:10] + 1, 0] for _ in range(EXCERPT_COUNT)]
    keywords = draw_keywords(0, np.pad(words, ((0, 0), (0, EXCERPT_PHONES - 13))), 13)
    states = [to_states(word) for word in words]
    contexts = np.stack([compute_contexts(row, np.arange(len(row))) for row in states], axis=1)
    vectors, compute_losses = encode_contexts(encoder, contexts), jax.jit(compute_keyword_losses)
    matched = np.array(compute_losses(encoder, vectors, keywords))
    mismatched = np.array(compute_losses(encoder, np.roll(vectors, 1, axis=1), keywords))
    assert (matched < mismatched / 2).all()
