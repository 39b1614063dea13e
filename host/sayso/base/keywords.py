"""Validation and normalisation of keywords."""

import re
import unicodedata

from sayso.base import limits
from sayso.base.errors import SaysoError

# Soft hyphens, zero-width spaces, direction marks and byte order marks occur in pasted text.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
# This matches control characters except LF, bidirectional overrides, and invalid UTF-8 bytes.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Return `text` with terminal control characters escaped, as in `\\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def normalize_keyword(text: str) -> str:
    """Return `text` in NFC with single spaces. Raise SaysoError if it is not a valid keyword."""
    keyword = _normalize_text(text)
    if not keyword:
        raise SaysoError("a keyword is empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in keyword):
        raise SaysoError(f"the keyword {keyword!a} is not UTF-8 or has control characters")
    if len(keyword.encode()) > limits.MAX_KEYWORD_BYTES:
        raise SaysoError(f'the keyword "{keyword[:20]}…" is over {limits.MAX_KEYWORD_BYTES} bytes')
    return keyword


def to_match_key(text: str) -> str:
    """Return the key that all spellings of `text` share: lower case, NFKC, no final full stop."""
    # casefold() would merge Maße and Masse. lower() turns İ into i and a combining dot.
    lower = unicodedata.normalize("NFKC", _normalize_text(text)).lower().replace("i\u0307", "i")
    return _normalize_text(lower).rstrip(". ")


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())
