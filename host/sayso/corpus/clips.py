"""The layout-independent representation of a corpus."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from sayso.base.keywords import to_match_key
from sayso.model.grammar import SlotValue

Part = Literal["train", "test", "all"]


@dataclass(frozen=True)
class Clip:
    """One utterance of a keyword or an intent. `speaker` is None if it is unknown."""

    path: Path
    word: str
    speaker: str | None
    slots: Mapping[str, SlotValue] | None = field(default=None, hash=False)
    """The slots of an intent, or None if they are unknown."""
    text: str | None = None
    """The sentence that was said, if a manifest has it beside the intent."""

    def list_wrong_slots(self, slots: Mapping[str, SlotValue]) -> list[str]:
        """Return the names of the slots that `slots` omits, adds or gives another value."""
        if self.slots is None:
            return []
        expected, actual = (
            {(name, to_match_key(str(value))) for name, value in values.items()}
            for values in (self.slots, slots)
        )
        return sorted({name for name, _ in expected ^ actual})

    @property
    def synthetic(self) -> bool:
        """Whether `speaker` has the prefix of a `sayso synth` voice."""
        return (self.speaker or "").startswith(("espeak-", "piper-"))

    @property
    def espeak_language(self) -> str | None:
        """The language of the espeak-ng voice that synthesised the clip, or None."""
        match = re.fullmatch(r"espeak-(.+)-\d+", self.speaker or "")
        return match[1] if match else None


@dataclass(frozen=True)
class Corpus:
    """The utterances, any background audio stored with them, and notes for the user."""

    clips: tuple[Clip, ...]
    background: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The distinct keywords, sorted."""
        return tuple(sorted({clip.word for clip in self.clips}))

    @cached_property
    def speakers(self) -> tuple[str, ...]:
        """The distinct known speakers, sorted."""
        return tuple(sorted({clip.speaker for clip in self.clips if clip.speaker is not None}))

    @property
    def speakers_known(self) -> bool:
        """Whether every clip has a speaker, which any claim about unseen speakers requires."""
        return all(clip.speaker is not None for clip in self.clips)
