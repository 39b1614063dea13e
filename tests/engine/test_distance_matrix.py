"""The vectorised distance matrix against the engine's own DTW, cell by cell."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from sayso.engine import ItakuraUtterance, compute_itakura_distances, compute_lpc_frames
from sayso.engine.binding import lib, to_pointer
from sayso.engine.itakura import SCORE_PER_BIT
from sayso.model import ItakuraFrames

FRAME_DTYPE = compute_lpc_frames(np.zeros(1, np.int16)).input_frames.dtype
LENGTHS = st.integers(1, 34) | st.integers(1, lib.SAYSO_MAX_UTTERANCE_FRAMES)


def generate_utterance(random, length):
    """Return an utterance with dots of every size and sign, and float rounding edge cases."""
    frames = np.zeros(length, FRAME_DTYPE)
    frames["lags_q15"] = random.integers(-32768, 32768, (length, 10)) >> random.integers(16)
    frames["residual_q8"] = random.integers(-2000, 4000, length)
    predictors = random.integers(-6553, 6554, (length, 10)) >> random.integers(13)
    is_edge_case = random.random(length) < 0.2
    frames["lags_q15"][is_edge_case, :3] = 32767, 32767, 1
    predictors[is_edge_case] = 32767, 1, 32767, *[0] * 7  # 2^30 - 1
    gains = random.choice([-32768, 32767, *random.integers(-4000, 2000, 20)], length)
    return ItakuraUtterance(
        frames, ItakuraFrames(predictors.astype(np.int16), gains.astype(np.int16))
    )


def compute_scalar_distance(test, template):
    table = np.empty((len(test), len(template)), np.int32)
    frames, arrays = to_pointer(test.input_frames, "sayso_itakura_frame"), template.template.arrays
    lib.host_fill_itakura_table(
        frames, len(test), *map(to_pointer, arrays), len(template), to_pointer(table)
    )
    total = int(table[-1, -1])
    return np.inf if total >= lib.SAYSO_UNREACHED else total * 16 // len(test) / SCORE_PER_BIT


@given(st.lists(LENGTHS, min_size=1, max_size=12), st.integers(0, 1000))
@example(list(range(1, 27)), 0)
@example([75, 76, 149, 150], 0)
def test_matrix_matches_the_scalar_dtw(lengths, seed):
    random = np.random.default_rng(seed)
    utterances = [generate_utterance(random, length) for length in lengths]
    expected = [
        [compute_scalar_distance(test, template) for template in utterances] for test in utterances
    ]
    assert compute_itakura_distances(utterances, utterances).tolist() == expected


def test_parallel_matrix_equals_its_rows_computed_singly():
    random = np.random.default_rng(0)
    utterances = [generate_utterance(random, random.integers(3, 12)) for _ in range(2500)]
    rows = [compute_itakura_distances([utterance], utterances[:5])[0] for utterance in utterances]
    assert np.array_equal(compute_itakura_distances(utterances, utterances[:5]), rows)
