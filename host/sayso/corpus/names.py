"""Inference of keywords and speakers from file and directory names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from sayso.base.keywords import to_match_key
from sayso.corpus.clips import Clip

_RECORDER_NAME = re.compile(
    r"(new |my |whatsapp )?"
    r"(take|rec|record|recording|audio|aud|voice|memo|sound|clip|sample|track|file|untitled|ptt)"
    r"[\W\d]*"
    r"|(19|20)?\d\d-?[01]\d-?[0-3]\d([\Wt][\W\d]*)?"
)
_MAX_PATHS = 3


def unify_spellings(clips: Sequence[Clip]) -> tuple[list[Clip], list[str]]:
    """Replace each keyword by its most frequent spelling; return the clips and the notes."""
    counts = Counter(clip.word for clip in clips)
    spellings = defaultdict(list)
    for keyword in sorted(
        counts, key=lambda keyword: (-counts[keyword], len(keyword), not keyword.islower(), keyword)
    ):
        spellings[to_match_key(keyword)].append(keyword)
    canonical = {keyword: group[0] for group in spellings.values() for keyword in group}
    notes = [
        f'Read "{keyword}" as "{spelling}": they are spellings of one keyword.'
        for keyword, spelling in canonical.items()
        if keyword != spelling
    ]
    return [replace(clip, word=canonical[clip.word]) for clip in clips], notes


def infer_speakers(clips: Sequence[Clip]) -> list[Clip]:
    """Return `clips` with missing speakers inferred from file names, where that is reliable.

    A wrong speaker is worse than none: one person's utterances would count as unseen speakers.
    """
    candidates = {
        clip: parse_speaker(clip.path, clip.word) for clip in clips if clip.speaker is None
    }
    utterance_counts = Counter((name, clip.word) for clip, name in candidates.items() if name)
    keyword_counts = Counter(name for name, _ in utterance_counts)
    multi_keyword = len({keyword for _, keyword in utterance_counts}) > 1
    # 7_theo_3.wav starts with the keyword, and 03_kitchen.wav with the utterance index.
    names_are_labels = multi_keyword and set(keyword_counts.values()) == {1}
    numeric_names = {name for name in keyword_counts if name.isdigit()}
    numbers_are_speakers = any(
        name in numeric_names and count > 1 and (keyword_counts[name] > 1 or not multi_keyword)
        for (name, _), count in utterance_counts.items()
    )
    non_speakers = set() if numbers_are_speakers else numeric_names
    unreliable = set(keyword_counts) if names_are_labels else non_speakers

    def get_speaker(clip: Clip) -> str | None:
        if "_nohash_" in clip.path.name:  # Speech Commands.
            return to_match_key(re.split("[._]", clip.path.name.partition("_nohash_")[0])[-1])
        return None if candidates[clip] in unreliable else candidates[clip]

    return [replace(c, speaker=get_speaker(c)) if c in candidates else c for c in clips]


def is_speaker_name(prefix: str) -> bool:
    """Return whether `prefix` could name a person, rather than a date or a recorder's default."""
    return bool(prefix) and not _RECORDER_NAME.fullmatch(to_match_key(prefix))


def parse_speaker(path: Path, keyword: str) -> str | None:
    """Return the name of `path` up to its first underscore, or None if that is not a speaker."""
    label, dot, remainder = path.stem.partition(".")  # Edge Impulse puts the label first.
    key = strip_separators(keyword)
    parts = (remainder if dot and strip_separators(label) == key else path.stem).split("_")
    if len(parts) == 1 or not is_speaker_name(parts[0]):
        return None
    # The keyword may be spelt lights_on, lights-on or LightsOn, with a number after it.
    prefixes = accumulate(map(strip_separators, parts))
    if any(key in (prefix, prefix.rstrip("0123456789")) for prefix in prefixes):
        return None
    return to_match_key(parts[0]) or None


def strip_separators(text: str) -> str:
    return re.sub("[ _-]", "", to_match_key(text))


def format_paths(paths: Iterable[Path]) -> str:
    """Return the first `_MAX_PATHS` of `paths` as text, with a count of the remainder."""
    names = [str(path) for path in paths]
    remainder = f" and {len(names) - _MAX_PATHS:,} more" if len(names) > _MAX_PATHS else ""
    return ", ".join(names[:_MAX_PATHS]) + remainder
