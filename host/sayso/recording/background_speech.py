"""Synthetic background speech without keywords, for users who have recorded none."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from sayso.audio import RATE, Samples
from sayso.base.keywords import to_match_key
from sayso.base.progress import map_on_all_cores
from sayso.recording.espeak import create_espeak_voices
from sayso.recording.voices import Voice, to_utterance

# All use the Latin script, so each can pronounce the same pseudo-words by its own rules.
_LANGUAGES = ("en", "en", "en", "es", "de", "tr", "fr", "id")
_VOICE_COUNT = 6
_CHUNK_WORDS = 36
_CHUNK_SECONDS = 12
_FUNCTION_WORDS = (
    "the a and of to in that it is was for you he she we they with on at as but not this have from "
    "or be all so there what when about can if my your just like know well very then one more"
)
_ONSETS = "b ch d f g h j k l l m m n n p r r s s sh t t th v w y z br gr kl pl pr sk sm sp st tr"
_VOWELS = "a a a e e e i i o o u ai ee oo ou oy"
_CODAS = "n n m s s t l r r k d ng p f ks nt st"


def synthesize_background_speech(
    seconds: float, excluded_keywords: Iterable[str], seed: int, rate: int = RATE
) -> list[Samples]:
    """Return about `seconds` of pseudo-word sentences in many voices and several languages."""
    excluded = {to_match_key(word) for word in excluded_keywords}
    voices = [
        voice
        for index, language in enumerate(_LANGUAGES)
        for voice in create_espeak_voices(language, _VOICE_COUNT, 1, seed * len(_LANGUAGES) + index)
    ]

    def synthesize_chunk(job: tuple[int, Voice]) -> Samples | None:
        rng = np.random.default_rng([seed, job[0]])
        words = (_generate_word(rng) for _ in range(_CHUNK_WORDS))
        text = " ".join(w + "," * (rng.random() < 0.08) for w in words if w not in excluded)
        return to_utterance(job[1].synthesize(text, rng), rng, rate)

    # A stride coprime to the voice count cycles through the voices of all languages.
    jobs = [(i, voices[7 * i % len(voices)]) for i in range(int(seconds / _CHUNK_SECONDS) + 1)]
    chunks = map_on_all_cores(synthesize_chunk, jobs, "Synthesising background speech")
    return [chunk for chunk in chunks if chunk is not None]


def _generate_word(rng: Generator) -> str:
    def choose_token(choices: str, probability: float = 1) -> str:
        return str(rng.choice(choices.split())) if rng.random() < probability else ""

    if rng.random() < 0.3:
        return choose_token(_FUNCTION_WORDS)
    parts = ((_ONSETS, 0.85), (_VOWELS, 1), (_CODAS, 0.4)) * int(rng.choice([1, 1, 2, 2, 3]))
    return "".join(choose_token(tokens, probability) for tokens, probability in parts)
