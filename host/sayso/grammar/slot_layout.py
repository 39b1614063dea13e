"""Assignment of each slot to a bit field of a sentence's 32-bit code."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import or_

from sayso.grammar.document import Value
from sayso.model import Intent, Slot, SlotValue
from sayso.model.grammar import CODE_BITS, MAX_COUNT, MAX_NUMBER, MAX_SLOTS, count_intent_bits


def lay_out_slots(
    values: Mapping[str, Collection[SlotValue]], intents: Sequence[Intent], source: Value
) -> tuple[Slot, ...]:
    """Return the slots. Two of them may share bits unless one intent has both."""
    if len(values) > MAX_SLOTS:
        raise source.create_error(f"there are {len(values)} slots; the limit is {MAX_SLOTS}")
    if sum(len(f"{text} ".encode()) for text in _list_texts(values)) > MAX_COUNT:
        raise source.create_error(f"the slots' values are over {MAX_COUNT:,} bytes of text")
    encodings = {name: _choose_encoding(slot_values) for name, slot_values in values.items()}
    slots: dict[str, Slot] = {}
    for name in sorted(values, key=lambda name: -encodings[name][0]):
        width, minimum, step, texts = encodings[name]
        neighbours = {other for item in intents if name in item.slots for other in item.slots}
        used = reduce(or_, (s.mask << s.shift for s in slots.values() if s.name in neighbours), 0)
        shifts = range(count_intent_bits(len(intents)), CODE_BITS - width + 1)
        shift = next((s for s in shifts if not used >> s & (1 << width) - 1), None)
        if shift is None:
            widths = ", ".join(f"{other} {encodings[other][0]}" for other in sorted(neighbours))
            raise source.create_error(
                f"an intent and its slots must fit {CODE_BITS} bits, and these need more: "
                f"{widths}; split the intent, or narrow a range"
            )
        slots[name] = Slot(name, shift, width, minimum, step, texts)
    return tuple(slots[name] for name in values)


def _list_texts(values: Mapping[str, Collection[SlotValue]]) -> list[str]:
    return [text for name in values for text in (name, *_choose_encoding(values[name])[3])]


def _choose_encoding(values: Collection[SlotValue]) -> tuple[int, int, int, tuple[str, ...]]:
    """Return the width, minimum, step and texts. A slot is a number if all its values are."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) < len(values):
        texts = tuple(dict.fromkeys(map(str, values)))
        return len(texts).bit_length(), 0, 1, texts
    minimum = min(numbers)
    step = math.gcd(*(number - minimum for number in numbers))
    step = step if 1 <= step <= MAX_NUMBER else 1
    return ((max(numbers) - minimum) // step + 1).bit_length(), minimum, step, ()
