from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest, sem, t

from sayso.audio import stream_audio, write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import Clip
from sayso.corpus.background import CHUNK_SECONDS, read_background
from sayso.engine import Result
from sayso.evaluation import Answer, Continuous, Evaluation, compute_wilson_interval, evaluate
from sayso.evaluation.continuous import match_commands
from sayso.evaluation.intervals import compute_accuracy_interval
from sayso.evaluation.mixing import add_recorded_noise
from sayso.evaluation.scores import match_model_spelling
from sayso.evaluation.streams import Command
from sayso.model import Record, TrainingUtterance, compute_fingerprint
from support.random_models import create_itakura_model, make_vowel

MODEL = replace(create_itakura_model(("on", "off", "up")), threshold=-800)


def generate_white_noise(seconds, level=30):
    return np.random.default_rng(0).normal(0, level, seconds * 8000).astype(np.int16)


@pytest.fixture
def corpus(tmp_path):
    utterances = {"ON/a_1": 0, "off/a_1": 1, "up/b_1": 2, "up/b_2": 1, "down/b_1": 50}
    for name, seed in utterances.items():
        write_wav(tmp_path / "corpus" / f"{name}.wav", make_vowel(seed))
    return tmp_path / "corpus"


def test_evaluate_counts_a_rejected_unknown_keyword_as_correct(corpus):
    result = evaluate(MODEL, corpus)
    assert (result.clips, result.correct, result.rejected) == (5, 4, 1)
    assert result.confusions == [("up", "off", 1)]
    assert evaluate(MODEL, corpus, forced=True).rejected == 0


@pytest.mark.parametrize(
    ("known_count", "limits", "message"),
    [
        (0, (0.9,), "no utterance"),
        (0, (0, 0), "no utterance"),
        (0, (0, None, 5), "no utterance"),
        (1, (0.9,), "model's keywords, 0,"),
        (1, (0, None, 5), "no audio"),
    ],
)
def test_limits_fail_on_an_empty_or_irrelevant_sample(known_count, limits, message):
    rejection = Clip("a.wav", "on", None), Result(None, 0, 0, 0, 1)
    result = Evaluation(tuple(Answer(*rejection, n < known_count) for n in range(20)))
    result.check_limits(0)
    with pytest.raises(SaysoError, match=message):
        result.check_limits(*limits)


def test_summary_shows_streaming_recall_without_background(corpus):
    assert "audio: 75.0% (3 of 4 commands)" in evaluate(MODEL, corpus, streaming=True).summary()


def test_evaluate_notes_overlap_with_the_training_set(corpus):
    fingerprint = compute_fingerprint(make_vowel(0))
    record = Record((TrainingUtterance("on", "a", "renamed.wav", fingerprint, "template"),))
    notes = " ".join(evaluate(replace(MODEL, training=record), corpus).notes)
    assert "1 of 5 clips were in the training set" in notes
    assert "1 of 2 speakers" in notes
    assert "training set" not in " ".join(evaluate(MODEL, corpus).notes)


def test_evaluate_counts_false_alarms_and_detections_in_continuous_audio(corpus, tmp_path):
    write_wav(tmp_path / "background" / "deep" / "hiss.wav", generate_white_noise(60, 3))
    write_wav(tmp_path / "background" / "alarm.wav", make_vowel(1))
    counts = evaluate(MODEL, corpus, background=tmp_path / "background").continuous
    assert (counts.false_alarms, counts.background_seconds) == (1, 61)
    assert (counts.commands, counts.caught) == (4, 3)


def test_background_is_decoded_once_and_scores_the_same_when_streamed(
    corpus, tmp_path, monkeypatch
):
    files = [tmp_path / "background" / f"{index}.wav" for index in range(3)]
    for index, path in enumerate(files):
        write_wav(path, np.concatenate([generate_white_noise(20 + index, 3), make_vowel(1)]))
    decoded = []
    monkeypatch.setattr(
        "sayso.corpus.background.stream_audio",
        lambda path, rate: decoded.append(path) or stream_audio(path, rate),
    )
    cached = evaluate(MODEL, corpus, background=tmp_path / "background").continuous
    assert sorted(decoded) == files
    monkeypatch.setattr("sayso.corpus.background.MAX_BACKGROUND_HOURS", 0.006)
    streamed = evaluate(MODEL, corpus, background=tmp_path / "background").continuous
    for counts in cached, streamed:
        assert (counts.false_alarms, counts.background_seconds) == (3, 66)


def test_match_commands_rejects_duplicate_and_late_detections():
    commands = [
        Command(Clip(Path("on.wav"), "on", None), ("on",), start, start + 1)
        for start in (0, 10, 20, 30)
    ]
    detections = [Result("on", 0, 50, end - 0.5, end) for end in (0.8, 10.5, 11, 21.5, 31.6)]
    assert match_commands(commands, detections) == [0, None, 3, None]


@pytest.mark.parametrize("snr", [0, 10])
def test_add_recorded_noise_gives_the_requested_snr(snr, tmp_path):
    write_wav(tmp_path / "short.wav", generate_white_noise(1)[:3000])
    (noisy,) = add_recorded_noise([make_vowel(0)], tmp_path, snr, seed=0, rate=8000)
    measured = 20 * np.log10(make_vowel(0).std() / (noisy - make_vowel(0)).std())
    assert measured == pytest.approx(snr, abs=0.05)


def test_evaluate_rejects_noise_without_snr(corpus):
    with pytest.raises(UsageError, match="--snr"):
        evaluate(MODEL, corpus, noise=corpus)


@pytest.mark.parametrize(("successes", "trials"), [(0, 5), (81, 263), (24, 24)])
def test_wilson_interval_matches_scipy(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-4)


def compute_interval(speakers, errors, words=100):
    """Return the interval of 100 clips, of which those with an index in `errors` fail."""
    answers = [
        Answer(
            Clip("a.wav", str(index % words), speakers[index * len(speakers) // 100]),
            Result("off" if index in errors else str(index % words), 0, 50, 0, 1),
        )
        for index in range(100)
    ]
    return Evaluation(tuple(answers)).interval


@pytest.mark.parametrize("speakers", ["ab", "abcde"])
def test_interval_widens_when_errors_cluster_in_one_speaker(speakers):
    assert (
        compute_interval(speakers, range(20))[0]
        < compute_interval(speakers, range(0, 100, 5))[0] - 0.2
    )


def test_interval_widens_with_fewer_speakers():
    lower_bounds = [
        compute_interval(speakers, range(0, 100, 5))[0] for speakers in ("a", "ab", "abcde")
    ]
    assert lower_bounds[0] < lower_bounds[1] < lower_bounds[2] < compute_wilson_interval(80, 100)[0]


def test_interval_covers_accuracy_under_same_keyword_correlation():
    random = np.random.default_rng(0)
    covered = []
    for _ in range(200):
        accuracies = np.tile(random.beta(0.8 * 7 / 3, 0.2 * 7 / 3, 4), 25)  # A correlation of 0.3.
        lower_bound, high = compute_interval(
            "a", set(np.flatnonzero(random.random(100) > accuracies)), words=4
        )
        covered.append(lower_bound <= 0.8 <= high)
    assert np.mean(covered) >= 0.93
    assert compute_interval("a", range(20), words=4)[0] < compute_interval("a", range(20))[0] - 0.05


def test_rare_keywords_barely_narrow_the_interval_of_a_frequent_one():
    def compute_lower_bound(words):
        return compute_accuracy_interval(
            [True] * len(words), [Clip("a.wav", w, "a") for w in words]
        )[0]

    assert compute_lower_bound([*"a" * 100, *"bcdef"]) == pytest.approx(
        compute_lower_bound("a" * 100), abs=0.03
    )


def test_interval_assumes_independence_if_a_speaker_is_unknown():
    assert compute_interval(["a", "b", None], range(20)) == compute_wilson_interval(80, 100)


def test_interval_covers_the_population_accuracy():
    random = np.random.default_rng(0)
    covered = []
    for _ in range(200):
        accuracies = np.repeat(random.beta(8, 2, 5), 20)
        lower_bound, high = compute_interval(
            "abcde", set(np.flatnonzero(random.random(100) > accuracies))
        )
        covered.append(lower_bound <= 0.8 <= high)
    assert 0.93 <= np.mean(covered) < 1


def test_background_over_the_limit_is_sampled_uniformly(tmp_path, monkeypatch):
    monkeypatch.setattr("sayso.corpus.background.MAX_BACKGROUND_HOURS", 0.025)
    write_wav(tmp_path / "long.wav", np.repeat(np.arange(40, dtype=np.int16), CHUNK_SECONDS * 8000))
    chunks = read_background([tmp_path / "long.wav"], np.random.default_rng(0))
    assert len(chunks) == 4
    assert max(chunk[0] for chunk in chunks) > 20


def test_summary_and_json_contain_every_metric():
    pairs = [("on", "on")] * 3 + [("on", None)] + [("up", "off")] * 2
    pairs += [(f"word {index}", "on") for index in range(6)]
    answers = [
        Answer(Clip("a.wav", expected, None), Result(predicted, 0, 50, 0, 1))
        for expected, predicted in pairs
    ]
    continuous = Continuous(2, 3600, 10, 9)
    result = Evaluation(tuple(answers), continuous)
    assert result.summary().splitlines() == [
        "Accuracy: 25.0% (3 of 12 clips; 95% interval 8.9% to 53.2%); 1 answered with no word",
        'Confused most: "up" as "off" (2), '
        + ", ".join(f'"word {n}" as "on" (1)' for n in range(4)),
        *continuous.summary().splitlines(),
    ]
    assert result.as_json().items() >= continuous.as_json().items()
    assert [Evaluation(tuple(answers[:count])).accuracy for count in (0, 1)] == [0, 1]
    assert Evaluation(()).interval == (0, 1)


def test_keywords_that_differ_only_in_case_stay_distinct():
    clips = [Clip("a.wav", word, None) for word in ("us", "US")]
    assert match_model_spelling(create_itakura_model(("us", "US")), clips) == clips


@pytest.mark.parametrize("errors", [0, 20, 100])
def test_interval_uses_the_minimum_correlation_for_equal_speakers(errors):
    design_effect = 1 + 0.03 * (20 - 1)
    expected = compute_wilson_interval((100 - errors) / design_effect, 100 / design_effect)
    failures = range(0, 100, 100 // errors) if errors else ()
    assert compute_interval("abcde", failures) == pytest.approx(expected)


@pytest.mark.parametrize(("speakers", "degrees_of_freedom"), [("ab", 2), ("abcde", 4)])
def test_interval_uses_korn_graubard_effective_size_for_unequal_speakers(
    speakers, degrees_of_freedom
):
    accuracies = (np.arange(100) >= 20).reshape(len(speakers), -1).mean(axis=1)
    size = 0.8 * 0.2 / sem(accuracies) ** 2 * (1.96 / t.ppf(0.975, degrees_of_freedom)) ** 2
    assert compute_interval(speakers, range(20)) == pytest.approx(
        compute_wilson_interval(0.8 * size, size)
    )
