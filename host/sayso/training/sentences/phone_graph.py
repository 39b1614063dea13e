"""The word graph with pronunciations on its arcs, and the phones that surround each."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sayso.grammar import WordGraph
from sayso.training.encoder.phones import SILENCE
from sayso.training.sentences.lexicon import Lexicon, Phones, to_phones

_ARC_BYTES, _PHONE_BYTES = 10, 4


class Unit(NamedTuple):
    """A pronunciation at one position in the graph."""

    word: str
    phones: Phones
    left_contexts: tuple[Phones, ...]
    """The last two phones of each word that can precede it."""
    right_contexts: tuple[Phones, ...]
    """The first phone of each word that can follow it."""


class PhoneArc(NamedTuple):
    """The field order sorts arcs that share their states together, as the engine requires."""

    target: int
    unit: int
    source: int
    code: int


@dataclass(frozen=True)
class PhoneGraph:
    units: list[Unit]
    arcs: list[PhoneArc]
    final_codes: dict[int, int]

    @property
    def state_count(self) -> int:
        return sum(2 * len(unit.phones) for unit in self.units)


class _Arc(NamedTuple):
    source: int
    target: int
    word: str
    phones: Phones
    code: int


def build_phone_graph(graph: WordGraph, lexicon: Lexicon, max_bytes: int) -> PhoneGraph:
    """Return `graph` with its nodes split by the preceding phone, as far as `max_bytes` allows.

    A word's onset depends on that phone, which is what tells "forty minutes" from "fourteen".
    """
    variants = {word: [to_phones(ipa) for ipa in items] for word, items in lexicon.items()}
    arcs = [_Arc(*arc[:3], phones, arc.code) for arc in graph.arcs for phones in variants[arc.word]]
    split_nodes = _select_split_nodes(arcs, max_bytes)

    def get_target(arc: _Arc) -> tuple[int, int]:
        return arc.target, arc.phones[-1] if arc.target in split_nodes else SILENCE

    copies: dict[int, dict[int, int]] = defaultdict(dict)
    lefts: dict[int, set[Phones]] = defaultdict(set)
    rights: dict[int, set[Phones]] = defaultdict(set)
    for index, (node, phone) in enumerate(sorted({(0, SILENCE), *map(get_target, arcs)})):
        copies[node][phone] = index
    groups: dict[tuple[int, int, str, Phones, int], list[tuple[int, int]]] = defaultdict(list)
    for arc in arcs:
        target = copies[arc.target][get_target(arc)[1]]
        lefts[target].add((SILENCE, *arc.phones)[-2:])
        rights[arc.source].add(arc.phones[:1])
        for phone, source in copies[arc.source].items():
            groups[target, arc.target, arc.word, arc.phones, phone].append((source, arc.code))
    units: dict[Unit, int] = {}
    phone_arcs = []
    for (target, node, word, phones, _), entries in groups.items():
        left = sorted({context for source, _ in entries for context in lefts[source]})
        unit = units.setdefault(
            Unit(word, phones, tuple(left), tuple(sorted(rights[node]))), len(units)
        )
        phone_arcs += [PhoneArc(target, unit, source, code) for source, code in entries]
    finals = {i: code for node, code in graph.final_codes.items() for i in copies[node].values()}
    return PhoneGraph(list(units), sorted(phone_arcs), finals)


def _select_split_nodes(arcs: list[_Arc], max_bytes: int) -> set[int]:
    """Return the nodes to split, taking the cheapest first."""
    last_phones: dict[int, set[int]] = defaultdict(set)
    copy_bytes: dict[int, int] = defaultdict(int)
    for arc in arcs:
        last_phones[arc.target].add(arc.phones[-1])
        copy_bytes[arc.source] += _ARC_BYTES + _PHONE_BYTES * len(arc.phones)
    shared = {(arc.target, arc.word, arc.phones) for arc in arcs}
    total_bytes = _ARC_BYTES * len(arcs) + _PHONE_BYTES * sum(len(phones) for *_, phones in shared)
    selected = set()
    for cost, node in sorted(
        (size * (len(last_phones[n]) - 1), n) for n, size in copy_bytes.items()
    ):
        if cost > 0 and (total_bytes := total_bytes + cost) <= max_bytes:
            selected.add(node)
    return selected
