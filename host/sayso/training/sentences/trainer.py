"""Assembly of the largest sentence model that fits a board."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sayso.audio import RATE
from sayso.base.errors import SaysoError
from sayso.base.spoken_words import split_words
from sayso.corpus import Clip, read_clips
from sayso.corpus.names import format_paths
from sayso.engine.teacher import compute_embeddings
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.grammar import CompiledGrammar
from sayso.model import FrontEnd, Grammar, Model, TrainingUtterance, compute_fingerprint
from sayso.model.grammar import CODE_BITS, MAX_COUNT
from sayso.model.keyword_ids import reorder_keywords
from sayso.recording.pronunciation import Pronunciation
from sayso.targets.boards import Board
from sayso.targets.cost_model import estimate_cost
from sayso.training.encoder.pretrained import SHAPES, Size, load_pretrained
from sayso.training.frozen.pipeline import train_from_text
from sayso.training.sentences.acoustic_model import (
    SCORE_UNIT,
    AcousticModel,
    Floats,
    normalize_rows,
)
from sayso.training.sentences.adaptation import adapt_vectors
from sayso.training.sentences.lexicon import Lexicon
from sayso.training.sentences.phone_graph import PhoneGraph, build_phone_graph

_MIN_STATE_VECTORS, _MAX_STATE_VECTORS, _VECTORS_PER_WORD = 340, 1500, 3
_GRAPH_BYTES = 6000
"""A graph that is smaller than this grows to it, to model the phones before each word."""
_TOKEN_CAPACITIES = 192, 128, 96, 64
# These limits are log likelihood ratios. They were chosen on development speech.
_MIN_EVIDENCE, _UNPROMPTED_EVIDENCE, _MIN_MARGIN, _MAX_MISMATCH = 8, 36, 1, 12


@dataclass(frozen=True, eq=False)
class SentenceModel:
    model: Model
    utterances: tuple[TrainingUtterance, ...]
    notes: list[str]


def train_sentences(
    grammar: CompiledGrammar,
    lexicon: Lexicon,
    keywords: Sequence[Pronunciation],
    clips: Sequence[Clip],
    board: Board | None,
    size: Size | None,
    seed: int,
    wake: str | None,
) -> SentenceModel:
    """Return a model of `grammar` and the typed `keywords`, adapted to the recordings `clips`."""
    graph = build_phone_graph(grammar.graph, lexicon, _GRAPH_BYTES)
    if max(len(graph.arcs), graph.state_count) > MAX_COUNT:
        raise grammar.root.create_error(
            f"the grammar needs {len(graph.arcs):,} arcs and {graph.state_count:,} states, and the "
            f"limit of each is {MAX_COUNT:,}; {_suggest_cuts(grammar)}"
        )
    budget = None if board is None or board.is_native else board

    @cache
    def build_keyword_model(size: Size) -> Model:
        if keywords:
            return train_from_text(keywords, None, size, seed, wake)[0]
        return load_encoder_only_model(size)

    def assemble_model(base: Model, front_end: FrontEnd, compiled: Grammar) -> Model:
        words = *base.words, *(intent.name for intent in grammar.intents)
        return replace(reorder_keywords(base, words), front_end=front_end, grammar=compiled)

    max_vectors = int(
        np.clip(_VECTORS_PER_WORD * len(lexicon), _MIN_STATE_VECTORS, _MAX_STATE_VECTORS)
    )
    problems: tuple[str, ...] = ()
    for selected, front_end, capacity in _list_configurations(budget, size):
        shape = 1 + min(max_vectors, graph.state_count), SHAPES[selected].outputs
        zeros = np.zeros(shape, np.int8), np.zeros(shape[0], np.int16), np.zeros(graph.state_count)
        outline = _build_grammar(grammar, graph, *zeros, capacity)
        # The keywords' model takes seconds to build, so the encoder alone is checked first.
        for build_base in load_encoder_only_model, build_keyword_model:
            model = assemble_model(build_base(selected), front_end, outline)
            if problems := estimate_cost(model, budget).problems if budget else ():
                break
        else:
            break
    else:
        assert budget
        raise SaysoError(
            f"{grammar.path}: with the {selected} encoder, the grammar does not fit {budget.name}: "
            f"{'; '.join(problems)}. Use a larger board, or {_suggest_cuts(grammar)}."
        )

    acoustic = AcousticModel.from_weights(load_pretrained(selected), seed)
    vectors = acoustic.encode_units(graph.units)
    vectors, utterances, notes = _adapt_to_clips(model, acoustic, graph, vectors, clips)
    centres, labels = acoustic.cluster_vectors(np.concatenate(vectors), max_vectors)
    compiled = _build_grammar(
        grammar, graph, *acoustic.quantize_vectors(centres), labels + 1, capacity
    )
    if budget and selected == "small" and not size:
        notes.append(f"Only the small encoder fits {budget.name}; it understands fewer sentences.")
    return SentenceModel(replace(model, grammar=compiled), utterances, notes)


def _list_configurations(
    board: Board | None, requested: Size | None
) -> Iterator[tuple[Size, FrontEnd, int]]:
    """Yield each encoder, front end and token capacity, from the most accurate to the cheapest."""
    sizes: list[Size] = [requested] if requested else [*SHAPES] if board else ["medium"]
    for size in sizes:
        wideband = SHAPES[size].front_end
        front_ends = [wideband, replace(wideband, sample_rate=RATE)]
        if board and wideband.sample_rate > RATE:
            front_ends.insert(0, replace(wideband, staggered=True))
        yield from product([size], dict.fromkeys(front_ends), _TOKEN_CAPACITIES)


def _build_grammar(
    grammar: CompiledGrammar,
    graph: PhoneGraph,
    vectors: NDArray[np.int8],
    biases_q3: NDArray[np.int16],
    state_vectors: NDArray[np.number],
    token_capacity: int,
) -> Grammar:
    targets, units, sources, codes = zip(*graph.arcs, strict=True)
    return Grammar(
        grammar.intents,
        grammar.slots,
        tuple(unit.word for unit in graph.units),
        np.ascontiguousarray(vectors),
        biases_q3,
        state_vectors.astype(np.uint16),
        np.cumsum([0, *(2 * len(unit.phones) for unit in graph.units)], dtype=np.uint16),
        arc_sources=np.array(sources, np.uint16),
        arc_targets=np.array(targets, np.uint16),
        arc_pronunciations=np.array(units, np.uint16),
        arc_codes=np.array([code % 2**CODE_BITS for code in codes], np.uint32),
        final_nodes=np.array(list(graph.final_codes), np.uint16),
        final_codes=np.array(
            [code % 2**CODE_BITS for code in graph.final_codes.values()], np.uint32
        ),
        token_capacity=token_capacity,
        unprompted_evidence_q3=round(SCORE_UNIT * _UNPROMPTED_EVIDENCE),
        min_evidence_q3=round(SCORE_UNIT * _MIN_EVIDENCE),
        min_margin_q3=round(SCORE_UNIT * _MIN_MARGIN),
        max_mismatch_q3=round(SCORE_UNIT * _MAX_MISMATCH),
    )


def _adapt_to_clips(
    model: Model,
    acoustic: AcousticModel,
    graph: PhoneGraph,
    vectors: list[Floats],
    clips: Sequence[Clip],
) -> tuple[list[Floats], tuple[TrainingUtterance, ...], list[str]]:
    """Return the adapted `vectors`, the record of the clips that were used, and notes."""
    if not clips:
        return vectors, (), []
    vocabulary = {unit.word.lower(): unit.word for unit in graph.units}
    texts = {clip: [word.lower() for word in split_words(clip.text or clip.word)] for clip in clips}
    unknown = sorted({word for words in texts.values() for word in words} - vocabulary.keys())
    usable = [clip for clip, words in texts.items() if words and vocabulary.keys() >= set(words)]
    listed = ", ".join(unknown[:10]) + ", ..." * (len(unknown) > 10)
    if not usable:
        raise SaysoError(
            f"{clips[0].path}: every recording has a word that the grammar lacks: {listed}"
        )
    audio = read_clips(usable, model.sample_rate)
    embeddings = (compute_embeddings(model, samples) for samples in audio)
    recordings = [
        ([vocabulary[word] for word in texts[clip]], normalize_rows(steps.astype(np.float32)))
        for clip, steps in zip(usable, embeddings, strict=True)
    ]
    vectors, matched = adapt_vectors(acoustic, graph.units, vectors, recordings)
    utterances = tuple(
        TrainingUtterance(
            clip.word,
            clip.speaker,
            f"{clip.path.parent.name}/{clip.path.name}",
            compute_fingerprint(samples),
            "tuned",
        )
        for clip, samples, is_used in zip(usable, audio, matched, strict=True)
        if is_used
    )
    notes = []
    if unknown:
        notes.append(
            f"Left out {len(clips) - len(usable):,} recordings with words that the grammar "
            f"lacks: {listed}."
        )
    if paths := [clip.path for clip, is_used in zip(usable, matched, strict=True) if not is_used]:
        notes.append(
            f"Left out recordings that do not sound like their text: {format_paths(paths)}."
        )
    return vectors, utterances, notes


def _suggest_cuts(grammar: CompiledGrammar) -> str:
    return (
        f"shorten {grammar.largest_part}, its largest part, or use that in fewer sentences and "
        "permutations"
    )
