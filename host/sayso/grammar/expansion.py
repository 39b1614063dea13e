"""Expansion of sentence templates into a nondeterministic automaton over text fragments."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from hassil import expression as syntax
from hassil.parse_expression import parse_sentence
from hassil.parser import ParseError
from hassil.util import is_template

from sayso.base.spoken_words import split_fragment
from sayso.grammar.document import Value, suggest_name
from sayso.grammar.lists import ListEntry, read_list, spell_range
from sayso.model import SlotValue

_MAX_TEMPLATE_CHARACTERS = 2000
_MAX_DEPTH = 64
_MAX_TRANSITIONS = 200_000
_MAX_PERMUTED = 8


class Assignment(NamedTuple):
    slot: str
    value: SlotValue
    replaced: SlotValue | None = None
    """The slot's default, which this value overrides."""


class Transition(NamedTuple):
    target: int
    text: str = ""
    ends_word: bool = False
    assignment: Assignment | None = None


@dataclass(frozen=True)
class Scope:
    """The definitions that a template sees, and where it is in the file."""

    source: Value
    rules: Mapping[str, Value]
    lists: Mapping[str, Value]
    defaults: Mapping[str, SlotValue] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    """The rules and lists that are being expanded."""
    depth: int = 0


class Automaton:
    """State 0 is the start and state 1 the end. Each `add_` method joins two existing states."""

    def __init__(self, language: str, splits_fragments: bool) -> None:
        """With `splits_fragments`, a word also ends with each fragment, as if a space followed."""
        self.transitions: list[list[Transition]] = [[], []]
        self.slot_values: dict[str, dict[SlotValue, None]] = {}
        """The values of each slot, in order of appearance."""
        self.word_sources: dict[str, Value] = {}
        self._language, self._splits_fragments = language, splits_fragments
        self._transition_count = 0
        self._costs: Counter[str] = Counter()
        self._expressions: dict[str, syntax.Expression] = {}
        self._entries: dict[object, list[ListEntry]] = {}

    def create_state(self) -> int:
        self.transitions.append([])
        return len(self.transitions) - 1

    def add_transition(self, state: int, transition: Transition, scope: Scope) -> None:
        self.transitions[state].append(transition)
        if assignment := transition.assignment:
            self.slot_values.setdefault(assignment.slot, {})[assignment.value] = None
        if transition.text:
            self.word_sources.setdefault(transition.text.lower(), scope.source)
        self._transition_count += 1
        self._costs["".join(scope.references[-1:])] += 1
        if self._transition_count > _MAX_TRANSITIONS:
            raise scope.source.create_error(
                f"the grammar expands to over {_MAX_TRANSITIONS:,} parts; shorten "
                f"{self.get_largest_part()}, or use it in fewer sentences and permutations"
            )

    def get_largest_part(self) -> str:
        """Return the name of the rule or list that has added the most transitions."""
        return self._costs.most_common(1)[0][0] or "the text of the sentences"

    def add_template(self, text: str, start: int, end: int, scope: Scope) -> set[str]:
        """Add the sentences of the template `text`, and return the slots that they can fill."""
        if not is_template(text):
            return self._add_text(text, start, end, scope)
        if text not in self._expressions:
            self._expressions[text] = _parse_template(text, scope.source)
        return self._add_expression(self._expressions[text], start, end, scope)

    def _add_expression(
        self, expression: syntax.Expression, start: int, end: int, scope: Scope
    ) -> set[str]:
        if scope.depth > _MAX_DEPTH:
            raise scope.source.create_error(f"rules and brackets nest over {_MAX_DEPTH} deep")
        scope = replace(scope, depth=scope.depth + 1)
        match expression:
            case syntax.TextChunk():
                return self._add_text(expression.original_text, start, end, scope)
            case syntax.RuleReference(rule_name=name):
                rule = _look_up_definition(scope.rules, name, "rule", scope)
                inner = _enter_reference(scope, f"<{name}>", rule)
                return self.add_template(rule.get_text(), start, end, inner)
            case syntax.ListReference():
                return self._add_list(expression, start, end, scope)
            case syntax.Alternative(items=items):
                return {s for item in items for s in self._add_expression(item, start, end, scope)}
            case syntax.Permutation(items=items):
                return self._add_permutation(items, start, end, scope)
        assert isinstance(expression, syntax.Sequence)
        items = expression.items or [syntax.TextChunk()]
        states = [start, *(self.create_state() for _ in items[1:]), end]
        parts = zip(items, states, states[1:], strict=False)
        return _join_slots([self._add_expression(*part, scope) for part in parts], scope)

    def _add_text(self, text: str, start: int, end: int, scope: Scope) -> set[str]:
        *words, rest = split_fragment(text)
        for word in words:
            self.add_transition(start, Transition(start := self.create_state(), word, True), scope)
        self.add_transition(start, Transition(end, rest, self._splits_fragments), scope)
        return set()

    def _add_permutation(
        self, items: list[syntax.Expression], start: int, end: int, scope: Scope
    ) -> set[str]:
        """Each state stands for the set of items that have been said."""
        if len(items) > _MAX_PERMUTED:
            raise scope.source.create_error(f"a permutation has at most {_MAX_PERMUTED} parts")
        states = [start, *(self.create_state() for _ in range(2 ** len(items) - 2)), end]
        slots = {
            index: self._add_expression(item, states[used], states[used | 1 << index], scope)
            for used, (index, item) in product(range(len(states)), enumerate(items))
            if not used >> index & 1
        }
        return _join_slots(list(slots.values()), scope)

    def _add_list(
        self, reference: syntax.ListReference, start: int, end: int, scope: Scope
    ) -> set[str]:
        slot, inner_slots = reference.slot_name.strip(), set()
        if reference.is_capture or not slot:
            raise scope.source.create_error("a list needs a slot name, without @")
        for entry in self._get_entries(reference, scope):
            inner = _enter_reference(scope, f"{{{reference.list_name}}}", entry.source)
            assignment = Assignment(slot, entry.value, scope.defaults.get(slot))
            state = self.create_state()
            self.add_transition(start, Transition(state, assignment=assignment), inner)
            inner_slots |= self.add_template(entry.template, state, end, inner)
        return _join_slots([{slot}, inner_slots], scope)

    def _get_entries(self, reference: syntax.ListReference, scope: Scope) -> list[ListEntry]:
        if bounds := reference.get_inline_range():
            if bounds not in self._entries:
                numbers = range(bounds[0], bounds[1] + 1, bounds[2]) if bounds[2] else range(0)
                self._entries[bounds] = spell_range(numbers, self._language, scope.source)
            return self._entries[bounds]
        definition = _look_up_definition(scope.lists, reference.list_name, "list", scope)
        if definition not in self._entries:
            self._entries[definition] = read_list(definition, self._language)
        return self._entries[definition]


def _parse_template(text: str, source: Value) -> syntax.Expression:
    if len(text) > _MAX_TEMPLATE_CHARACTERS:
        raise source.create_error(f"a template has at most {_MAX_TEMPLATE_CHARACTERS:,} characters")
    try:
        return parse_sentence(text).expression
    except (ParseError, AssertionError, RecursionError) as error:  # hassil asserts on "()".
        cause = f'"{text}" has an unbalanced, empty or too deeply nested bracket'
        raise source.create_error(cause) from error


def _look_up_definition(
    definitions: Mapping[str, Value], name: str, kind: str, scope: Scope
) -> Value:
    if name not in definitions:
        raise scope.source.create_error(
            f'there is no {kind} "{name}"{suggest_name(name, definitions)}'
        )
    return definitions[name]


def _enter_reference(scope: Scope, name: str, source: Value) -> Scope:
    references = (*scope.references, name)
    if name in scope.references:
        cycle = " -> ".join(references[references.index(name) :])
        raise scope.source.create_error(f"the grammar is recursive ({cycle}); remove a reference")
    return Scope(source, scope.rules, scope.lists, scope.defaults, references, scope.depth)


def _join_slots(parts: list[set[str]], scope: Scope) -> set[str]:
    """Return the slots of consecutive `parts`, none of which may fill a slot of another."""
    counts = Counter(slot for part in parts for slot in part)
    for slot in sorted(slot for slot, count in counts.items() if count > 1):
        raise scope.source.create_error(
            f'a sentence can fill the slot "{slot}" twice; name each use, as in {{list:first}}'
        )
    return set(counts)
