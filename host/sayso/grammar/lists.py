"""The entries of a grammar's lists: values and number ranges."""

from dataclasses import dataclass

from hassil.numbers import get_rbnf_engine
from hassil.util import is_template
from unicode_rbnf import FormatOptions

from sayso.grammar.document import Value
from sayso.model.grammar import MAX_NUMBER, SlotValue

MAX_RANGE_NUMBERS = 10_001


@dataclass(frozen=True)
class ListEntry:
    template: str
    """What is said, in the syntax of a sentence."""
    value: SlotValue
    source: Value


def read_list(definition: Value, language: str) -> list[ListEntry]:
    fields = definition.get_fields((), ("values", "range", "wildcard"))
    if "values" in fields:
        return [_read_entry(item) for item in fields["values"].get_items()]
    if "range" in fields:
        return _read_range(fields["range"], language)
    if "wildcard" in fields:
        raise fields["wildcard"].create_error("wildcards are not supported; list the values")
    raise definition.create_error('a list needs "values" or "range"')


def spell_range(numbers: range, language: str, source: Value, factor: int = 1) -> list[ListEntry]:
    """Return an entry for each spelling of each of `numbers`, whose value `factor` multiplies."""
    if not 1 <= len(numbers) <= MAX_RANGE_NUMBERS:
        raise source.create_error(
            f"this range has {len(numbers):,} numbers, and must have 1 to {MAX_RANGE_NUMBERS:,}; "
            'count upwards, and narrow it or give it a "step"'
        )
    if max(abs(numbers[0]), abs(numbers[-1])) * abs(factor) > MAX_NUMBER:
        raise source.create_error(f"the values of this range exceed ±{MAX_NUMBER:,}")
    return [
        ListEntry(text, number * factor, source)
        for number in numbers
        for text in spell_number(number, language, source)
    ]


def spell_number(number: int, language: str, source: Value) -> list[str]:
    """Return the spellings of `number`, such as one for each grammatical gender."""
    try:
        engine = get_rbnf_engine(language[:2].lower() + language[2:])
    except ValueError as error:
        cause = f'numbers cannot be spelt in "{language}"; list them with "in" and "out"'
        raise source.create_error(cause) from error
    result = engine.format_number(number, options=FormatOptions.PRESERVE_SOFT_HYPENS)
    return sorted(set(result.text_by_ruleset.values()))


def _read_entry(item: Value) -> ListEntry:
    spoken, fields = item, {}
    if isinstance(item.content, dict):
        fields = item.get_fields(["in"], ("out", "context", "metadata"))
        spoken = fields["in"]
    if "out" not in fields and is_template(spoken.get_text()):
        raise item.create_error('a value with alternatives needs "in" and "out"')
    return ListEntry(spoken.get_text(), fields.get("out", spoken).get_scalar(), spoken)


def _read_range(definition: Value, language: str) -> list[ListEntry]:
    optional = "step", "multiplier", "type", "digits", "words", "words_language"
    fields = definition.get_fields(("from", "to"), optional)
    step, factor = (fields[k].get_integer() if k in fields else 1 for k in ("step", "multiplier"))
    if step < 1:
        raise fields["step"].create_error(f"the step must be positive, not {step}")
    if "words_language" in fields:
        language = fields["words_language"].get_text()
    numbers = range(fields["from"].get_integer(), fields["to"].get_integer() + 1, step)
    return spell_range(numbers, language, definition, factor)
