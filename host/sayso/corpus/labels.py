"""Labels from other tools, which may name background classes and dataset splits."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from sayso.base.keywords import to_match_key
from sayso.corpus.clips import Clip, Corpus, Part

Split = Literal["train", "test", "validation"]
"""The split to which a corpus assigns a recording."""

_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "dev": "validation",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
}
_BACKGROUND_CLASS = re.compile(
    r"(background|ambient|room|white)? ?(noises?|silence)"
    r"|background|ambient|unknown( ?words?)?|others?|none|negatives?|(z )?openset"
)


class SplitClip(NamedTuple):
    clip: Clip
    split: Split | None = None


def parse_split(name: str) -> Split | None:
    return _SPLITS.get(to_match_key(name))


def is_background(label: str) -> bool:
    """Return whether `label` is a name that datasets give to non-command sounds."""
    return bool(_BACKGROUND_CLASS.fullmatch(re.sub("[ _-]+", " ", to_match_key(label)).strip()))


def select_splits(part: Part, present: Iterable[Split]) -> set[Split]:
    """Return the splits in `present` that serve as `part`. A single split serves as any part."""
    splits = set(present)
    if part == "all" or len(splits) == 1:
        return splits
    return {part} if part in splits else splits & {"validation"}


def build_corpus(recordings: Sequence[SplitClip], part: Part, notes: Iterable[str] = ()) -> Corpus:
    """Return the corpus for `part`, with background classes separated from the keywords."""
    requested = select_splits(part, (split or "train" for _, split in recordings))
    selected = [clip for clip, split in recordings if (split or "train") in requested]
    notes = list(notes)
    if len(selected) < len(recordings):
        notes.append(
            f"Using the {len(selected):,} of {len(recordings):,} clips that the corpus assigns to "
            f"{part}ing."
        )
    classes = sorted(filter(is_background, {clip.word for clip in selected}))
    if classes:
        notes.append(f"Background, not keywords: {', '.join(classes)}.")
    background: list[Path] = sorted(clip.path for clip in selected if clip.word in classes)
    keyword_clips = tuple(clip for clip in selected if clip.word not in classes)
    return Corpus(keyword_clips, tuple(background), tuple(notes))
