"""Division of written text into the words that are pronounced one by one."""

import re
import unicodedata

# A soft hyphen separates the parts of a compound number, so that numbers share those parts.
_SEPARATORS = re.compile(r"[\s_\u00ad\u2010-\u2015]+|-(?![0-9])|(?=[%°])|(?<=[%°])")
_PUNCTUATION = '.,;:!?¿¡。，？！；：؟،…"“”„«»'


def split_fragment(text: str) -> list[str]:
    """Return the parts of `text` between word boundaries. The first and last may be empty."""
    return _SEPARATORS.split(text)


def normalize_word(text: str) -> str:
    """Return `text` without surrounding punctuation, in lower case unless it is an acronym."""
    word = unicodedata.normalize("NFC", text).replace("\u2019", "'").strip(_PUNCTUATION)
    return word if len(word) > 1 and word.isupper() else word.replace("İ", "i").lower()


def split_words(text: str) -> list[str]:
    return [word for word in map(normalize_word, split_fragment(text)) if word]
