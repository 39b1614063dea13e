import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sayso.training.validation import sample_by_keyword, split_background, split_utterances

seeds = st.integers(0, 10_000)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abcde")), min_size=1), seeds)
def test_split_has_disjoint_speakers_and_trains_on_half_of_each_keyword(utterances, seed):
    labels = np.array([label for label, _ in utterances])
    speakers = [speaker for _, speaker in utterances]
    split = split_utterances(np.random.default_rng(seed), labels, speakers)
    assert sorted([*split.train, *split.validation]) == list(range(len(utterances)))
    assert (
        2 * np.bincount(labels[split.train], minlength=4) >= np.bincount(labels, minlength=4)
    ).all()
    if split.by_speaker:
        assert not {speakers[i] for i in split.train} & {speakers[i] for i in split.validation}


def test_split_is_not_by_speaker_if_any_speaker_is_unnamed():
    labels = np.tile([0, 1], 20)
    split = split_utterances(np.random.default_rng(0), labels, [*"aabbccdd" * 4, *[None] * 8])
    assert (split.by_speaker, len(split.validation)) == (False, 8)


@given(st.lists(st.integers(4, 50), min_size=1))
def test_split_background_partitions_the_samples(lengths):
    chunks = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    train, held_out = map(np.concatenate, split_background(chunks))
    assert sorted([*train, *held_out]) == list(range(sum(lengths)))


def test_sample_by_keyword_preserves_rare_keywords():
    labels = np.repeat([0, 1], [100, 3])
    kept = sample_by_keyword(np.random.default_rng(0), labels, np.arange(103), 20)
    assert np.bincount(labels[kept]).tolist() == [17, 3]
