"""A compiled sentence grammar. `sayso_grammar` in `sayso_types.h` explains the fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from sayso.base.limits import MAX_KEYWORDS
from sayso.model.checks import require_array, require_integer, require_range, require_value

SlotValue = int | str

CODE_BITS = 32
MAX_SLOTS = 32
MAX_COUNT = 0xFFFF
"""The limit of each 16-bit count: vectors, states, nodes, arcs and bytes of text."""
MAX_PRONUNCIATION_STATES = 128
MAX_NUMBER = (1 << 31) - 1
_MIN_TOKENS = 16


class Slot(Struct, frozen=True, forbid_unknown_fields=True):
    """A bit field of a sentence's code. 0 is absent, and n is `minimum + step * (n - 1)`."""

    name: str
    shift: int
    width: int
    minimum: int = 0
    step: int = 1
    texts: tuple[str, ...] = ()
    """The values of a text slot, which the field indexes. A number has none."""

    def __post_init__(self) -> None:
        require_integer(self.width, 1, CODE_BITS, "slot width")
        require_integer(self.shift, 0, CODE_BITS - self.width, "slot shift")
        require_integer(self.minimum, -MAX_NUMBER, MAX_NUMBER, "slot minimum")
        require_integer(self.step, 1, MAX_NUMBER, "slot step")
        if self.texts:
            require_value((self.minimum, self.step), ((0, 1),), "a text slot's minimum and step")
        require_value("\0" in "".join((self.name, *self.texts)), (False,), "NUL in a slot's texts")

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1

    def encode(self, value: SlotValue) -> int:
        index = self.texts.index(str(value)) if self.texts else int(value) - self.minimum
        return (index // self.step + 1) << self.shift

    def decode(self, code: int) -> SlotValue | None:
        index = (code >> self.shift & self.mask) - 1
        if index < 0 or 0 < len(self.texts) <= index:
            return None
        return self.texts[index] if self.texts else self.minimum + self.step * index


class Intent(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    slots: tuple[str, ...]
    """The names of the slots that its sentences can fill."""

    def decode_slots(self, slots: Sequence[Slot], code: int) -> dict[str, SlotValue]:
        values = {slot.name: slot.decode(code) for slot in slots if slot.name in self.slots}
        return {name: value for name, value in values.items() if value is not None}


class Grammar(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    intents: tuple[Intent, ...]
    slots: tuple[Slot, ...]
    spellings: tuple[str, ...]
    """The word of each pronunciation. The engine does not use them."""
    vectors: NDArray[np.int8]
    biases_q3: NDArray[np.int16]
    state_vectors: NDArray[np.uint16]
    pronunciation_starts: NDArray[np.uint16]
    arc_sources: NDArray[np.uint16]
    arc_targets: NDArray[np.uint16]
    arc_pronunciations: NDArray[np.uint16]
    arc_codes: NDArray[np.uint32]
    final_nodes: NDArray[np.uint16]
    final_codes: NDArray[np.uint32]
    token_capacity: int
    unprompted_evidence_q3: int
    min_evidence_q3: int
    min_margin_q3: int
    max_mismatch_q3: int

    def __post_init__(self) -> None:
        for name, dtype, count in [
            ("biases_q3", np.int16, len(self.vectors)),
            ("state_vectors", np.uint16, len(self.state_vectors)),
            ("pronunciation_starts", np.uint16, len(self.spellings) + 1),
            ("arc_sources", np.uint16, len(self.arc_codes)),
            ("arc_targets", np.uint16, len(self.arc_codes)),
            ("arc_pronunciations", np.uint16, len(self.arc_codes)),
            ("arc_codes", np.uint32, len(self.arc_codes)),
            ("final_nodes", np.uint16, len(self.final_codes)),
            ("final_codes", np.uint32, len(self.final_codes)),
        ]:
            require_integer(count, 1, MAX_COUNT, f"len({name})")
            require_array(getattr(self, name), dtype, (count,), name)
        require_array(self.vectors, np.int8, (len(self.vectors), self.vectors.shape[-1]), "vectors")
        require_range(self.state_vectors, 0, len(self.vectors) - 1, "state_vectors")
        starts = self.pronunciation_starts.astype(int)
        require_range(starts, 0, len(self.state_vectors), "pronunciation_starts")
        require_range(np.diff(starts), 2, MAX_PRONUNCIATION_STATES, "the pronunciations' lengths")
        require_range(self.arc_pronunciations, 0, len(self.spellings) - 1, "arc_pronunciations")
        require_integer(self.node_count, 2, MAX_COUNT, "node count")
        require_value(bool((self.arc_sources < self.arc_targets).all()), (True,), "forward arcs")
        require_range(self.final_nodes, 1, self.node_count - 1, "final_nodes")
        require_integer(self.token_capacity, _MIN_TOKENS, MAX_COUNT, "token_capacity")
        require_integer(self.unprompted_evidence_q3, 0, MAX_COUNT, "unprompted_evidence_q3")
        for name in "min_evidence_q3", "min_margin_q3", "max_mismatch_q3":
            require_integer(getattr(self, name), 0, 255, name)
        require_integer(len(self.intents), 1, MAX_KEYWORDS, "len(intents)")
        require_integer(len(self.slots), 0, MAX_SLOTS, "len(slots)")
        require_integer(len(self._join_texts()), 0, MAX_COUNT, "the size of the slots' texts")
        for name in {name for intent in self.intents for name in intent.slots}:
            require_value(name, tuple(slot.name for slot in self.slots), "a slot of an intent")

    @property
    def node_count(self) -> int:
        return int(self.arc_targets.max()) + 1

    def decode_slots(self, intent_name: str, code: int) -> dict[str, SlotValue]:
        """Return the slot values in `code`, as `sayso_get_slot` does. A keyword has none."""
        intent = next((item for item in self.intents if item.name == intent_name), None)
        return intent.decode_slots(self.slots, code) if intent else {}

    def parse_sentence(self, words: Sequence[str]) -> tuple[str, dict[str, SlotValue]] | None:
        """Return the intent and slots of `words`, or None if they are not a whole sentence."""
        spellings = np.array([spelling.lower() for spelling in self.spellings])
        codes = {0: 0}
        for word in words:
            arcs = np.flatnonzero((spellings == word.lower())[self.arc_pronunciations])
            codes = {
                int(self.arc_targets[arc]): codes[source] + int(self.arc_codes[arc])
                for arc in arcs
                if (source := int(self.arc_sources[arc])) in codes
            }
        for node, code in zip(self.final_nodes.tolist(), self.final_codes.tolist(), strict=True):
            if node in codes:
                return decode_code(self.intents, self.slots, codes[node] + code)
        return None

    def rename_intents(self, names: Mapping[str, str]) -> "Grammar":
        intents = tuple(Intent(names[intent.name], intent.slots) for intent in self.intents)
        return structs.replace(self, intents=intents)

    def build_engine_fields(self, words: Sequence[str]) -> dict[str, int | NDArray[Any]]:
        """Return the scalars and arrays of `sayso_grammar`, for a model with these `words`."""
        stored = structs.asdict(self)
        bits = {slot.name: 1 << index for index, slot in enumerate(self.slots)}
        masks = [sum(bits[name] for name in set(intent.slots)) for intent in self.intents]
        texts = self._join_texts()
        return {
            **{name: value for name, value in stored.items() if not isinstance(value, tuple)},
            "intent_words": np.array([words.index(item.name) for item in self.intents], np.uint8),
            "intent_slots": np.array(masks, np.uint32),
            "slot_shifts": np.array([slot.shift for slot in self.slots], np.uint8),
            "slot_masks": np.array([slot.mask for slot in self.slots], np.uint32),
            "slot_minimums": np.array([slot.minimum for slot in self.slots], np.int32),
            "slot_steps": np.array([slot.step for slot in self.slots], np.int32),
            "slot_text_counts": np.array([len(slot.texts) for slot in self.slots], np.uint16),
            "texts": np.frombuffer(texts, np.uint8),
            "vector_count": len(self.vectors),
            "state_count": len(self.state_vectors),
            "pronunciation_count": len(self.spellings),
            "node_count": self.node_count,
            "arc_count": len(self.arc_codes),
            "final_count": len(self.final_codes),
            "text_bytes": len(texts),
            "intent_count": len(self.intents),
            "intent_bits": count_intent_bits(len(self.intents)),
            "slot_count": len(self.slots),
        }

    def _join_texts(self) -> bytes:
        texts = (text for slot in self.slots for text in (slot.name, *slot.texts))
        return "".join(f"{text}\0" for text in texts).encode()


def decode_code(
    intents: Sequence[Intent], slots: Sequence[Slot], code: int
) -> tuple[str, dict[str, SlotValue]]:
    """Return the intent and the slots that a sentence's `code` stands for."""
    intent = intents[code % (1 << count_intent_bits(len(intents))) % len(intents)]
    return intent.name, intent.decode_slots(slots, code)


def format_command(word: str, slots: Mapping[str, SlotValue]) -> str:
    """Return a keyword, or an intent with its slots: `setTimer(minutes=5)`."""
    values = ", ".join(f"{name}={value}" for name, value in sorted(slots.items()))
    return f"{word}({values})" if slots else word


def count_intent_bits(intent_count: int) -> int:
    return (intent_count - 1).bit_length()
