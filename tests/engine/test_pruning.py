"""Pruning of DTW paths, against the unpruned table that `compute_alignment` reads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.audio import downsample_audio
from sayso.engine import recognize
from sayso.engine.alignment import compute_alignment
from sayso.engine.teacher import compute_embeddings
from sayso.model.file import load_model

RELEASED = Path(__file__).parents[1] / "model" / "released_models"
MODEL = load_model(RELEASED / "v8-trained.sayso").adjusted(wake="")
STREAM = downsample_audio(
    *soundfile.read(RELEASED / "stream.flac", dtype="int16"), MODEL.sample_rate
)


@settings(max_examples=25, deadline=None)
@given(st.floats(0, 0.8), st.integers(-100, 200))
def test_best_score_equals_that_of_the_unpruned_table(position, threshold):
    audio = STREAM[int(position * len(STREAM)) :][: 3 * MODEL.sample_rate]
    alignments = [compute_alignment(MODEL, audio, word) for word in MODEL.words]
    best = recognize(replace(MODEL, threshold=threshold), audio, True, MODEL.sample_rate)
    assert best.score == max(alignment.score for alignment in alignments if alignment)


def test_embeddings_stay_within_the_norm_that_the_bound_assumes():
    norms = np.linalg.norm(compute_embeddings(MODEL, STREAM).astype(float), axis=1)
    assert 120 < norms.min() <= norms.max() <= 134
