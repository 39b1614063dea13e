"""Determinisation and minimisation of an acyclic automaton whose arcs add codes.

This is the weighted subset construction, then weight pushing and the merging of equivalent nodes
(Mohri, 1997). The result shares every prefix and suffix that it can.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from sayso.base.spoken_words import normalize_word
from sayso.grammar.expansion import Assignment, Transition

MAX_SENTENCE_WORDS = 64
_MAX_OPERATIONS = 1_000_000
_END_STATE = 1

_Subset = frozenset[tuple[int, int]]
"""Automaton states, each with the part of its code that no arc has added yet."""


class Arc(NamedTuple):
    source: int
    target: int
    word: str
    code: int


@dataclass(frozen=True)
class WordGraph:
    """Node 0 is the start, and each arc leads to a higher node."""

    arcs: tuple[Arc, ...]
    final_codes: dict[int, int]
    """The code that each final node adds."""

    @cached_property
    def successors(self) -> list[dict[str, Arc]]:
        """Each node's outgoing arcs, by word."""
        nodes: list[dict[str, Arc]] = [{} for _ in range(max(self.final_codes) + 1)]
        for arc in self.arcs:
            nodes[arc.source][arc.word] = arc
        return nodes

    @property
    def words(self) -> list[str]:
        return sorted({arc.word for arc in self.arcs})

    def count_sentences(self) -> int:
        counts = [1] + [0] * max(self.final_codes)
        for arc in sorted(self.arcs):
            counts[arc.target] += counts[arc.source]
        return sum(counts[node] for node in self.final_codes)

    def find_code(self, words: Sequence[str]) -> int | None:
        """Return the code of the sentence `words`, or None if the graph does not have it."""
        node = code = 0
        for word in words:
            if (arc := self.successors[node].get(word)) is None:
                return None
            node, code = arc.target, code + arc.code
        return code + self.final_codes[node] if node in self.final_codes else None


class GraphError(ValueError):
    """The automaton has no valid word graph."""


class AmbiguityError(GraphError):
    def __init__(self, words: Sequence[str], codes: Sequence[int]) -> None:
        self.sentence, self.codes = " ".join(words), codes


def build_word_graph(
    transitions: Sequence[Sequence[Transition]], encode: Callable[[Assignment], int]
) -> WordGraph:
    """Return the minimal deterministic graph of the paths from state 0 to state 1."""
    operation_count = 0
    register: dict[tuple[int | None, tuple[tuple[str, int, int], ...]], int] = {}
    built: dict[_Subset, tuple[int, int]] = {}

    def count_operations(count: int) -> None:
        nonlocal operation_count
        operation_count += count
        if operation_count > _MAX_OPERATIONS:
            raise GraphError("the grammar is too large; remove permutations, or narrow a range")

    @cache
    def find_next_words(start: int) -> list[tuple[str, int, int]]:
        """Return the word, state and code of each path to a word's end; no word at state 1."""
        pending, visited, words = [(start, "", 0)], set(), []
        while pending:
            state, prefix, code = pending.pop()
            count_operations(1 + len(transitions[state]))
            if state == _END_STATE:
                words.append(("", state, code))
            for target, text, ends_word, assignment in transitions[state]:
                total = code + encode(assignment) if assignment else code
                if ends_word and (word := normalize_word(prefix + text)):
                    words.append((word, target, total))
                elif (item := (target, "" if ends_word else prefix + text, total)) not in visited:
                    visited.add(item)
                    pending.append(item)
        return words

    def build_node(subset: _Subset, words: tuple[str, ...], path_code: int) -> tuple[int, int]:
        """Return the node for `subset`, and the code that is pushed onto the arcs into it."""
        if len(words) > MAX_SENTENCE_WORDS:
            raise GraphError(f'"{" ".join(words[:8])} ..." is over {MAX_SENTENCE_WORDS} words')
        by_word: dict[str, set[tuple[int, int]]] = {}
        for state, residual in subset:
            count_operations(len(find_next_words(state)))
            for word, target, code in find_next_words(state):
                by_word.setdefault(word, set()).add((target, residual + code))
        finals = sorted(code for _, code in by_word.pop("", ()))
        if len(finals) > 1:
            raise AmbiguityError(words, [path_code + code for code in finals])
        arcs = []
        for word, targets in sorted(by_word.items()):
            common = min(code for _, code in targets)
            following = frozenset((state, code - common) for state, code in targets)
            if following not in built:
                built[following] = build_node(following, (*words, word), path_code + common)
            node, pushed = built[following]
            arcs.append((word, node, common + pushed))
        pushed = min([*finals, *(code for *_, code in arcs)]) if words else 0
        signature = (
            finals[0] - pushed if finals else None,
            tuple((word, node, code - pushed) for word, node, code in arcs),
        )
        return register.setdefault(signature, len(register)), pushed

    last, _ = build_node(frozenset({(0, 0)}), (), 0)  # A node is registered after its targets.

    def list_arcs() -> Iterator[Arc]:
        for (_, arcs), node in reversed(register.items()):
            yield from (Arc(last - node, last - target, word, code) for word, target, code in arcs)

    final_codes = {last - node: code for (code, _), node in register.items() if code is not None}
    return WordGraph(tuple(list_arcs()), final_codes)
