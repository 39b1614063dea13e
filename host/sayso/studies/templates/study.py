"""The paper's Table 1 for any two corpora, once or as the mean of many draws."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev

from scipy import stats

from sayso.base import limits
from sayso.base.errors import SaysoError
from sayso.base.progress import map_on_all_cores, track_progress
from sayso.corpus import Clip, Corpus, read_clips, read_corpus, to_match_key
from sayso.engine import extract_itakura_utterance
from sayso.studies.templates.draws import draw_subsets
from sayso.studies.templates.trial import (
    CLUSTERING,
    CNN_ALONE,
    EDITING_AND_CNN,
    Outcome,
    evaluate_fine_tuning,
    evaluate_selections,
)

# The paper's Table 1, best first: templates per keyword, and accuracy.
PUBLISHED = {EDITING_AND_CNN: (6, 0.91), CLUSTERING: (6, 0.85), CNN_ALONE: (8, 0.77)}


@dataclass(frozen=True)
class Row:
    """A method's means over the draws. `spread` is the standard deviation of its accuracy."""

    method: str
    templates_per_word: float
    bytes: int
    accuracy: float
    spread: float | None
    accuracies: tuple[float, ...]
    published_templates_per_word: int | None
    published_accuracy: float | None


@dataclass(frozen=True)
class Lead:
    """The accuracy of the method that the paper ranks `higher` minus `lower`'s, on the same draws.

    `margin` is half the 95% confidence interval of the mean difference, `lead`. It measures the
    variation between draws, not between speaker populations.
    """

    higher: str
    lower: str
    published: float
    lead: float
    margin: float | None
    draws_ahead: int


@dataclass(frozen=True)
class Comparison:
    """The table, the points of accuracy against size, and the test of the paper's ranking."""

    draws: int
    words: int
    training_clips: int
    test_clips: int
    methods: tuple[Row, ...]
    curves: tuple[Row, ...]
    ranking: tuple[Lead, ...]
    notes: tuple[str, ...]

    @property
    def scale(self) -> str:
        size = f"{self.training_clips:,} training and {self.test_clips:,} test clips"
        return f"{self.words} words, {size}" + (f", {self.draws} draws" if self.draws > 1 else "")


def compare(
    train: Path | str, test: Path | str, draws: int = 0, tuned: bool = True, seed: int = 0
) -> Comparison:
    """Compare methods on the whole corpora, or on `draws` random subsets of the paper's size."""
    training, testing = read_corpus(train, "train"), read_corpus(test, "test")
    if len(training.words) < 2:
        raise SaysoError(f"{train}: only one keyword; a comparison requires at least 2")
    test_clips = _match_keyword_spellings(test, testing, training)
    if draws:
        sets = [draw_subsets(training.clips, test_clips, seed, index) for index in range(draws)]
    elif max(len(training.clips), len(test_clips)) > limits.MAX_FEATURE_ROWS:
        raise SaysoError(
            f"{train}, {test}: over the limit of {limits.MAX_FEATURE_ROWS:,} clips; use --draws"
        )
    else:
        sets = [(list(training.clips), test_clips)]
    clips = list(dict.fromkeys(clip for pair in sets for part in pair for clip in part))
    audio = dict(zip(clips, read_clips(clips), strict=True))
    extracted = map_on_all_cores(
        extract_itakura_utterance, list(audio.values()), "Extracting features"
    )
    features = dict(zip(clips, extracted, strict=True))

    runs: defaultdict[tuple[str, int | None], list[Outcome]] = defaultdict(list)
    for index, pair in enumerate(track_progress(sets, "Draws" if draws else None)):
        title = None if draws else "Aligning utterances"
        outcomes = evaluate_selections(*pair, features, seed + index, title)
        if tuned:
            outcomes.append(evaluate_fine_tuning(*pair, audio, seed + index))
        for outcome in outcomes:
            runs[outcome.method, outcome.size].append(outcome)

    rows = [(size, _summarize_outcomes(outcomes)) for (_, size), outcomes in runs.items()]
    table = {row.method: row for size, row in rows if size is None}
    curves = [row for size, row in rows if size and len(row.accuracies) == len(sets)]
    first_training, first_test = sets[0]
    return Comparison(
        draws,
        len({clip.word for clip in first_training}),
        len(first_training),
        len(first_test),
        tuple(table.values()),
        tuple(sorted(curves, key=lambda row: row.method)),
        tuple(_compare_methods(table[a], table[b]) for a, b in combinations(PUBLISHED, 2)),
        _collect_notes(training, testing, sum(item is None for item in extracted)),
    )


def _match_keyword_spellings(path: Path | str, testing: Corpus, training: Corpus) -> list[Clip]:
    spellings = {to_match_key(keyword): keyword for keyword in training.words}
    for keyword in testing.words:
        if to_match_key(keyword) not in spellings:
            raise SaysoError(f'{path}: the keyword "{keyword}" is not in the training corpus')
    return [replace(clip, word=spellings[to_match_key(clip.word)]) for clip in testing.clips]


def _summarize_outcomes(outcomes: list[Outcome]) -> Row:
    first = outcomes[0]
    accuracies = tuple(outcome.accuracy for outcome in outcomes)
    published = PUBLISHED.get(first.method) if first.size is None else None
    return Row(
        first.method,
        fmean(outcome.templates_per_word for outcome in outcomes),
        round(fmean(outcome.bytes for outcome in outcomes)),
        fmean(accuracies),
        stdev(accuracies) if len(accuracies) > 1 else None,
        accuracies,
        *(published or (None, None)),
    )


def _compare_methods(higher: Row, lower: Row) -> Lead:
    differences = [a - b for a, b in zip(higher.accuracies, lower.accuracies, strict=True)]
    count = len(differences)
    margin = float(stats.t.ppf(0.975, count - 1) * stats.sem(differences)) if count > 1 else None
    published = round(PUBLISHED[higher.method][1] - PUBLISHED[lower.method][1], 2)
    win_count = sum(difference > 0 for difference in differences)
    return Lead(higher.method, lower.method, published, fmean(differences), margin, win_count)


def _collect_notes(training: Corpus, testing: Corpus, no_keyword_count: int) -> tuple[str, ...]:
    notes = [*training.notes, *testing.notes]
    if common_speakers := set(training.speakers) & set(testing.speakers):
        notes.append(
            f"{len(common_speakers)} test speakers are also in the training corpus, "
            "so these figures do not apply to unseen speakers."
        )
    if no_keyword_count:
        notes.append(
            f"No keyword was found in {no_keyword_count:,} clips. They are not used as templates, "
            "and count as errors in the test."
        )
    return tuple(notes)
