"""A search for sentences that differ in meaning but hardly in sound."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from sayso.grammar import CompiledGrammar
from sayso.training.sentences.lexicon import Lexicon, Phones, to_phones

_MAX_OPERATIONS = 300_000
_MAX_NOTES = 5


class _Path(NamedTuple):
    node: int
    phones: Phones = ()
    """The phones of the last word that are still to be compared."""
    code: int = 0
    words: tuple[str, ...] = ()


def describe_similar_phrases(grammar: CompiledGrammar, lexicon: Lexicon) -> list[str]:
    """Return a note on each pair of phrases whose phones differ in at most one substitution."""
    pairs: dict[tuple[str, str], int] = {}
    for first, second, differences in _find_similar_paths(grammar, lexicon):
        while len(first) > 1 < len(second) and first[-1] == second[-1]:
            first, second = first[:-1], second[:-1]
        a, b = sorted((" ".join(first), " ".join(second)))
        pairs[a, b] = min(differences, pairs.get((a, b), 1))
    notes = [
        f'"{a}" and "{b}" differ in one sound; in noise, expect rejections. Reword one if you can.'
        if differences
        else f'"{a}" and "{b}" sound the same but differ in meaning, so both will be rejected.'
        for (a, b), differences in sorted(pairs.items(), key=lambda item: item[::-1])
    ]
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"{len(notes) - _MAX_NOTES:,} more pairs of phrases sound alike."]
    return notes


def _find_similar_paths(
    grammar: CompiledGrammar, lexicon: Lexicon
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...], int]]:
    """Yield the words and substitution count of two paths that part at a node and end alike.

    The search is breadth first, so the operation limit drops only the longest pairs.
    """
    graph = grammar.graph
    variants = {word: [to_phones(ipa) for ipa in items] for word, items in lexicon.items()}

    pending: deque[tuple[_Path, _Path, int]] = deque()
    operation_count, visited = 0, set()

    def extend_path(path: _Path) -> list[_Path]:
        if path.phones:
            return [path]
        return [
            _Path(arc.target, phones, path.code + arc.code, (*path.words, arc.word))
            for arc in graph.successors[path.node].values()
            for phones in variants[arc.word]
        ]

    def enqueue_pairs(firsts: list[_Path], seconds: list[_Path], differences: int) -> None:
        nonlocal operation_count
        for a in firsts:
            if (operation_count := operation_count + len(seconds)) > _MAX_OPERATIONS:
                return
            for b in seconds:
                total = differences + sum(p != q for p, q in zip(a.phones, b.phones, strict=False))
                if total <= 1 and a.words[0] < b.words[0]:
                    first = a._replace(phones=a.phones[len(b.phones) :])
                    pending.append((first, b._replace(phones=b.phones[len(a.phones) :]), total))

    for node in range(len(graph.successors)):
        enqueue_pairs(paths := extend_path(_Path(node)), paths, 0)
    while pending:
        a, b, differences = pending.popleft()
        if (key := (a[:2], b[:2], a.code - b.code, differences)) in visited:
            continue
        visited.add(key)
        if not a.phones and not b.phones:
            finals = [graph.final_codes.get(path.node) for path in (a, b)]
            if a.node == b.node:
                if a.code != b.code:
                    yield a.words, b.words, differences
                continue
            if (
                finals[0] is not None
                and finals[1] is not None
                and a.code + finals[0] != b.code + finals[1]
            ):
                yield a.words, b.words, differences
        enqueue_pairs(extend_path(a), extend_path(b), differences)
