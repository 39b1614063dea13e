"""Corpora: recordings labelled with their keyword and speaker."""

from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.corpus.clips import Clip, Corpus, Part
from sayso.corpus.reading import read_clips, read_corpus

__all__ = [
    "Clip",
    "Corpus",
    "Part",
    "normalize_keyword",
    "read_clips",
    "read_corpus",
    "to_match_key",
]
