"""Read-only checks for corpus problems that degrade training."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sayso.audio import Samples
from sayso.base.errors import SaysoError
from sayso.base.progress import track_progress
from sayso.corpus import Clip, Corpus, read_corpus
from sayso.corpus.reading import try_read_clips
from sayso.recording.duplicates import find_duplicates
from sayso.recording.faults import Fault, find_fault
from sayso.recording.mislabels import MIN_UTTERANCES, find_mislabels

_MIN_FRACTION_OF_MEDIAN = 0.25
_ADVICE = {
    Fault.SILENT: ("no speech detected", "Delete it, or record it again nearer the microphone."),
    Fault.CLIPPED: ("its peaks are flattened", "Record it again with less gain."),
    Fault.CUT_OFF: ("it starts or ends in mid-word", "Record it again with a pause on each side."),
    Fault.TOO_LONG: ("its sound lasts over 3 s", "Trim it, or record it in a quieter room."),
    Fault.SEVERAL_WORDS: ("it has several loud sounds", "Trim it, or cut it with `sayso split`."),
}


@dataclass(frozen=True)
class Finding:
    """A problem of one utterance or, if `file` is None, of a keyword."""

    kind: str
    word: str
    file: Path | None
    problem: str
    remedy: str


@dataclass(frozen=True)
class Check:
    """A corpus, and its problems grouped by kind."""

    corpus: Corpus
    findings: tuple[Finding, ...]


def check(corpus: Corpus | Path | str) -> Check:
    """Find invalid, duplicate or mislabelled utterances, and sparse or confusable keywords."""
    if not isinstance(corpus, Corpus):
        corpus = read_corpus(corpus, "all")
    findings: list[Finding] = []
    audio: dict[Clip, Samples] = {}
    results = zip(corpus.clips, try_read_clips(corpus.clips), strict=True)
    for clip, result in track_progress(results, "Checking utterances", len(corpus.clips)):
        if isinstance(result, SaysoError):
            cause = str(result).removeprefix(f"{clip.path}: ")
            findings.append(_create_finding("unreadable", clip, cause, "Repair or remove it."))
            continue
        fault = find_fault(result)
        if fault:
            findings.append(_create_finding(fault.value, clip, *_ADVICE[fault]))
        if fault in (None, Fault.CLIPPED, Fault.CUT_OFF):  # These contain one keyword.
            audio[clip] = result

    clips = list(audio)
    for copy, original in sorted(find_duplicates(list(audio.values())).items()):
        problem = f"the same audio as {clips[original].path}"
        findings.append(_create_finding("duplicate", clips[copy], problem, "Keep only one copy."))
        del audio[clips[copy]]

    counts = Counter(clip.word for clip in audio)
    findings += _check_utterance_counts(corpus.words, counts)
    findings += _check_labels(audio)
    return Check(corpus, tuple(sorted(findings, key=lambda finding: finding.kind)))


def _create_finding(kind: str, clip: Clip, problem: str, remedy: str) -> Finding:
    return Finding(kind, clip.word, clip.path, problem, remedy)


def _check_utterance_counts(keywords: Sequence[str], counts: Counter[str]) -> Iterator[Finding]:
    median = round(float(np.median([counts[keyword] for keyword in keywords])))
    required = max(MIN_UTTERANCES, math.ceil(_MIN_FRACTION_OF_MEDIAN * median))
    for keyword in keywords:
        if counts[keyword] < required:
            problem = (
                f"usable utterances: {counts[keyword]}, where at least {required} are required"
            )
            remedy = "Add utterances with `sayso record` or `sayso synth`."
            yield Finding("thin", keyword, None, problem, remedy)


def _check_labels(audio: dict[Clip, Samples]) -> Iterator[Finding]:
    clips = list(audio)
    keywords, labels = np.unique([clip.word for clip in clips], return_inverse=True)
    mislabels = find_mislabels(list(audio.values()), labels)
    for first, second, errors, total in mislabels.confusable_pairs:
        problem = f'{errors} of {total} utterances are confused between it and "{keywords[second]}"'
        remedy = "Replace one of the two with a longer or more distinct command."
        yield Finding("alike", str(keywords[first]), None, problem, remedy)
    for index, label in mislabels.suggested_labels.items():
        problem = f'it sounds more like "{keywords[label]}"'
        yield _create_finding("mislabelled", clips[index], problem, "Listen; move or delete it.")
