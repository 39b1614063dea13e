"""A phone inventory shared by all languages, and conversion of IPA into it."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Each string is one phone: the IPA letters that are folded into it. The first is silence.
_GROUPS = (
    *(" ", "i", "ɪᵻ", "e", "ɛ", "æ", "a", "ɑɒ", "ʌɐ", "ə", "ɚɜɝ", "ɔ", "o", "ʊ", "u", "yʏʉ"),
    *("øœɵ", "ɨɯɤ", "p", "bɓβ", "tʈ", "dɖɗ", "kq", "ɡgɢ", "c", "ɟ", "m", "nɳ", "ŋɴ", "ɲ", "fɸ"),
    *("vʋ", "θ", "ð", "s", "z", "ʃʂ", "ʒʐʑ", "ɕçɬ", "xχ", "ɣʁʀ", "hɦ", "lɭɫ", "ɹɻ", "rɽ", "ɾ"),
    *("jʎʝ", "wɥ"),
)
PHONES = len(_GROUPS)
STATES = 2 * PHONES
"""Each phone has a first and a second half. Silence has only the first."""
SILENCE = 0
FIRST_CONSONANT = _GROUPS.index("p")
_PHONE_BY_LETTER = {letter: phone for phone, group in enumerate(_GROUPS) for letter in group}
# Each other IPA letter is replaced by the nearest phones. Glottal stops and modifiers are ignored.
_SUBSTITUTES = str.maketrans(
    dict(zip("ħʜʕʢɱʙⱱɰʍɧɮʟɺɠʛʄɘɞɶᵿɩɷɼɿʅʮʯʆʓʚ", "hhʁʁmbvwwʃʒlɾɡɡɟəɜœʊɪʊrɨɨyyɕʒɜ", strict=True))
    | dict(zip("ʘǀǃǂǁʇʗʖʞʠ", "ptkcktkkkk", strict=True))
    | {"ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz", "ʨ": "tɕ", "ʥ": "dʑ"}
    | {"ʩ": "fŋ", "ʪ": "ls", "ʫ": "lz"}
)


def parse_ipa(ipa: str) -> list[int]:
    """Return the phones of `ipa`, with `SILENCE` at both ends and at each possible pause."""
    phones = [SILENCE]
    # NFD separates diacritics from their letters, but "ç" is another phone than "c".
    letters = unicodedata.normalize("NFD", ipa).replace("c\u0327", "ç").translate(_SUBSTITUTES)
    for letter in f"{letters} ":
        if _PHONE_BY_LETTER.get(letter, phones[-1]) != phones[-1]:
            phones.append(_PHONE_BY_LETTER[letter])
    return phones


def to_states(phones: Sequence[int]) -> NDArray[np.intp]:
    return np.concatenate([[0] if p == SILENCE else [2 * p, 2 * p + 1] for p in phones])


def compute_contexts(states: NDArray[np.intp], path: NDArray[np.intp]) -> NDArray[np.uint8]:
    """Return [frame, 4]: the state, and the previous, next and second-previous phones.

    `path` is each frame's index in `states`. A context does not extend across a silence.
    """
    state = states[path]
    is_onset = np.diff(path - state % 2, prepend=-1) != 0
    phones = np.pad(state[is_onset] // 2, 2, constant_values=SILENCE)
    order = np.cumsum(is_onset) + 1
    before, after = phones[order - 1], phones[order + 1]
    labels = np.stack([state, before, after, phones[order - 2] * (before != SILENCE)], 1)
    return np.asarray(labels * (state != SILENCE)[:, None], np.uint8)
