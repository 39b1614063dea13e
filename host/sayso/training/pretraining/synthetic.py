"""The corpora's own sentences in espeak-ng's voices.

An encoder that has heard these gives a synthetic phone the vector of the real one. Templates of
typed words then match people, and synthetic talk can stand in for real talk.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from sayso.audio import WIDE_RATE, write_wav
from sayso.base.progress import map_on_all_cores
from sayso.recording.espeak import create_espeak_voices
from sayso.recording.voices import Voice, to_utterance
from sayso.training.pretraining.corpora import Transcript

_SENTENCES = 3000
_VOICES = 80


def synthesize_sentences(
    sentences: Sequence[Transcript], output_directory: Path
) -> list[Transcript]:
    """Synthesize a few words of each, since commands are short, into `output_directory`."""
    several_words = [each for each in sentences if " " in each.text]

    def synthesize_sentence(index: int) -> list[Transcript]:
        random = np.random.default_rng(index)
        source = several_words[int(random.integers(len(several_words)))]
        words = source.text.split()
        first = int(random.integers(len(words)))
        text = " ".join(words[first : first + int(random.choice([1, 2, 3, 5, 8]))])
        samples = to_utterance(
            _create_voices(source.language)[index % _VOICES].synthesize(text, random),
            random,
            WIDE_RATE,
        )
        if samples is None:
            return []
        write_wav(output_directory / f"{index}.wav", samples, WIDE_RATE)
        return [Transcript(output_directory / f"{index}.wav", text, source.language)]

    synthesized = map_on_all_cores(synthesize_sentence, range(_SENTENCES), "Synthesising")
    return [sentence for each in synthesized for sentence in each]


@cache
def _create_voices(voice: str) -> list[Voice]:
    """English comes in all its accents, as from `sayso synth`."""
    return create_espeak_voices("en" if voice == "en-us" else voice, _VOICES, 1, 0)
