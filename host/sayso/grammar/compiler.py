"""From a grammar file to its intents, slots and word graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sayso.base.errors import SaysoError
from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.base.limits import MAX_KEYWORDS
from sayso.base.spoken_words import normalize_word
from sayso.grammar.document import Value, read_document
from sayso.grammar.expansion import Assignment, Automaton, Scope, Transition
from sayso.grammar.slot_layout import lay_out_slots
from sayso.grammar.word_graph import AmbiguityError, GraphError, WordGraph, build_word_graph
from sayso.model import Intent, Slot, SlotValue
from sayso.model.grammar import decode_code, format_command

_DEFINITIONS = "expansion_rules", "lists"
_IGNORED_BLOCK_KEYS = "response", "metadata", "settings", "example"


@dataclass(frozen=True, eq=False)
class CompiledGrammar:
    language: Value
    intents: tuple[Intent, ...]
    slots: tuple[Slot, ...]
    graph: WordGraph
    pronunciations: dict[str, Value]
    """The respelling or /IPA/ that the file gives for a word."""
    word_sources: Mapping[str, Value]
    """Where each text fragment first occurs, by its lower case."""
    root: Value
    path: Path
    largest_part: str
    """The rule or list that expands to the most transitions."""

    def decode(self, code: int) -> tuple[str, dict[str, SlotValue]]:
        return decode_code(self.intents, self.slots, code)

    def get_source(self, word: str) -> Value:
        return self.word_sources.get(word.lower(), self.root)


def compile_grammar(path: Path) -> CompiledGrammar:
    """Raise SaysoError, with a position in the file, if the grammar is invalid or unsupported."""
    root = read_document(path)
    optional = *_DEFINITIONS, "skip_words", "settings", "responses", "pronunciations"
    fields = root.get_fields(("language", "intents"), optional)
    setting = _get_section(fields, "settings").get("ignore_whitespace")
    has_no_spaces = setting is not None and setting.get_text().lower() in ("true", "yes", "on")
    automaton = Automaton(fields["language"].get_text(), has_no_spaces)
    scope = Scope(root, _get_section(fields, "expansion_rules"), _get_section(fields, "lists"))
    start, end = _add_skip_words(automaton, fields.get("skip_words"), scope)
    definitions = fields["intents"].get_mapping()
    if not 1 <= len(definitions) <= MAX_KEYWORDS:
        raise fields["intents"].create_error(f"a grammar has 1 to {MAX_KEYWORDS} intents")
    intents: list[Intent] = []
    for name, definition in definitions.items():
        state = automaton.create_state()
        automaton.transitions[start].append(
            Transition(state, "", True, Assignment("", len(intents)))
        )
        blocks = definition.get_fields(["data"], ())["data"].get_items()
        names = {
            slot for block in blocks for slot in _add_block(automaton, block, state, end, scope)
        }
        intents.append(Intent(_validate_name(name, definition, intents), tuple(sorted(names))))
    slots = lay_out_slots(automaton.slot_values, intents, fields["intents"])
    graph = _build_graph(automaton, tuple(intents), slots, fields["intents"])
    pronunciations = {
        normalize_word(k): v for k, v in _get_section(fields, "pronunciations").items()
    }
    for word in pronunciations.keys() - set(graph.words):
        raise pronunciations[word].create_error(f'no sentence has the word "{word}"')
    return CompiledGrammar(
        fields["language"],
        tuple(intents),
        slots,
        graph,
        pronunciations,
        automaton.word_sources,
        root,
        path,
        automaton.get_largest_part(),
    )


def _get_section(fields: Mapping[str, Value], key: str) -> dict[str, Value]:
    return fields[key].get_mapping() if key in fields else {}


def _validate_name(name: str, definition: Value, earlier: list[Intent]) -> str:
    try:
        name = normalize_keyword(name)
    except SaysoError as error:
        raise definition.create_error(str(error)) from error
    if to_match_key(name) in (to_match_key(intent.name) for intent in earlier):
        raise definition.create_error(f'the intent "{name}" is given twice')
    return name


def _add_skip_words(automaton: Automaton, words: Value | None, scope: Scope) -> tuple[int, int]:
    """Allow one of `words` before and after a sentence. Return the states that enclose it."""
    start, end = automaton.create_state(), automaton.create_state()
    for source, target in (0, start), (end, 1):
        automaton.add_transition(source, Transition(target, "", True), scope)
        for item in words.get_items() if words and words.content else ():
            inner = Scope(item, scope.rules, {})
            automaton.add_template(f" {item.get_text()} ", source, target, inner)
    return start, end


def _add_block(automaton: Automaton, block: Value, start: int, end: int, outer: Scope) -> set[str]:
    """Add one item of an intent's `data`, and return the slots that it can fill."""
    fields = block.get_fields(["sentences"], ("slots", *_DEFINITIONS, *_IGNORED_BLOCK_KEYS))
    defaults = {name: value.get_scalar() for name, value in _get_section(fields, "slots").items()}
    rules = {**outer.rules, **_get_section(fields, "expansion_rules")}
    lists = {**outer.lists, **_get_section(fields, "lists")}
    for name, value in defaults.items():
        transition = Transition(automaton.create_state(), assignment=Assignment(name, value))
        automaton.add_transition(start, transition, outer)
        start = transition.target
    slots = set(defaults)
    for sentence in fields["sentences"].get_items():
        scope = Scope(sentence, rules, lists, defaults)
        first, last = automaton.create_state(), automaton.create_state()
        automaton.add_transition(start, Transition(first), scope)
        slots |= automaton.add_template(sentence.get_text(), first, last, scope)
        if _can_be_silent(automaton, first, last):
            raise sentence.create_error("this sentence can be empty; make a word of it required")
        automaton.add_transition(last, Transition(end, "", True), scope)
    return slots


def _can_be_silent(automaton: Automaton, start: int, end: int) -> bool:
    pending, visited = [start], {start}
    while pending:
        for target, text, *_ in automaton.transitions[pending.pop()]:
            if target not in visited and not normalize_word(text):
                visited.add(target)
                pending.append(target)
    return end in visited


def _build_graph(
    automaton: Automaton, intents: tuple[Intent, ...], slots: tuple[Slot, ...], source: Value
) -> WordGraph:
    by_name = {slot.name: slot for slot in slots}

    def encode_assignment(assignment: Assignment) -> int:
        name, value, replaced = assignment
        if not name:  # The value is the intent's index.
            return int(value)
        return by_name[name].encode(value) - (
            0 if replaced is None else by_name[name].encode(replaced)
        )

    try:
        return build_word_graph(automaton.transitions, encode_assignment)
    except AmbiguityError as error:
        first, second = (decode_code(intents, slots, code) for code in error.codes[:2])
        definition = list(source.get_mapping().values())[[i.name for i in intents].index(second[0])]
        raise definition.create_error(
            f'"{error.sentence}" means both {format_command(*first)} and '
            f"{format_command(*second)}; reword one"
        ) from error
    except GraphError as error:
        raise source.create_error(str(error)) from error
