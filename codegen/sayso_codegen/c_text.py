"""Formatting of keywords and model data as C, escaped so that text cannot inject code."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_UNESCAPED_BYTES = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\?')


def to_c_string(text: str) -> str:
    """Return `text` as a UTF-8 literal. Octal escapes, unlike hex ones, end after three digits."""
    body = "".join(chr(b) if b in _UNESCAPED_BYTES else f"\\{b:03o}" for b in text.encode())
    return f'"{body}"'


def to_c_comment(text: str) -> str:
    """Return `text` as a comment, without delimiters, trigraphs or control characters."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "/* " + re.sub(r"(?<=[*/?])(?=[*/?])", " ", printable) + " */"


def to_c_array(values: Iterable[int], per_line: int = 16) -> str:
    """Return `values` as the indented lines of an initialiser, `per_line` on each."""
    items = [f"{value}," for value in values]
    lines = (" ".join(items[start : start + per_line]) for start in range(0, len(items), per_line))
    return "\n".join(f"    {line}" for line in lines)


def to_c_identifiers(keywords: Sequence[str], prefix: str) -> list[str]:
    """Return a unique identifier per keyword: `zoom in` gives ZOOM_IN and `ÜÇ` UC, after `prefix`.

    Other scripts give code points. On a collision, ASCII keeps the name; the rest get suffixes.
    """
    stems = {keyword: _to_identifier_stem(keyword) for keyword in keywords}
    reserved = set(stems.values())
    names: dict[str, str] = {}
    for keyword in sorted(keywords, key=lambda keyword: (not keyword.isascii(), keyword)):
        name, suffix = stems[keyword], 1
        while name in names.values() or (suffix > 1 and name in reserved):
            suffix += 1
            name = f"{stems[keyword]}_{suffix}"
        names[keyword] = name
    return [prefix + names[keyword] for keyword in keywords]


def _to_identifier_stem(keyword: str) -> str:
    letters = (
        letter if letter.isascii() else f" U{ord(letter):04X} "
        for letter in unicodedata.normalize("NFKD", keyword.upper())
        if not unicodedata.combining(letter)
    )
    return "_".join(re.findall("[A-Z0-9]+", "".join(letters).upper())) or "SYMBOL"
