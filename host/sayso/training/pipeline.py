"""The training pipeline: from a corpus to a model and its estimated performance."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from sayso.audio import Samples, find_audio
from sayso.base.errors import UsageError
from sayso.base.keywords import to_match_key
from sayso.base.limits import MAX_ITAKURA_UTTERANCES
from sayso.corpus import Clip, Corpus, read_corpus
from sayso.evaluation import Evaluation
from sayso.evaluation.rooms import measure_recall_by_condition
from sayso.evaluation.streams import QUIET, Sounds
from sayso.model import (
    Method,
    Model,
    Record,
    TrainingUtterance,
    Usage,
    compute_fingerprint,
    find_wake_word,
)
from sayso.model.keyword_ids import assign_keyword_ids, reorder_keywords
from sayso.recording.pronunciation import Pronunciation, pronounce_keywords
from sayso.targets.boards import Board, get_board
from sayso.targets.cost_model import estimate_cost
from sayso.training.dataset import Dataset, read_dataset
from sayso.training.encoder.pretrained import SHAPES, Size
from sayso.training.itakura import train_itakura
from sayso.training.result import Training
from sayso.training.trained import TrainedModels, build_keyword_tree, validate_model

_MAX_PATHS = 5
_MIN_TUNING_SPEAKERS, _MIN_TUNING_UTTERANCES = 3, 10


def train(
    corpus: Corpus | Path | str | None = None,
    *,
    words: Sequence[str] = (),
    recordings: Corpus | Path | str | None = None,
    language: str = "en",
    method: Method | Literal["auto"] = "auto",
    board: Board | str | None = None,
    background: Path | str | None = None,
    wake: str | None = None,
    size: Size | None = None,
    seed: int = 0,
    effort: float = 1,
    keep_numbers: Model | None = None,
) -> Training:
    """Train a model that fits `board`. `background` is speech and noise without commands.

    `words` are typed keywords in `language`, instead of a `corpus` or beside it: each is `KEYWORD`,
    `KEYWORD=respelling` or `KEYWORD=/IPA/`.

    A `corpus` that is a .yaml file is a grammar of sentences, which `recordings` adapt.

    `size` selects the encoder, and `effort` scales the number of fine-tuning rounds. Keywords keep
    their IDs from `keep_numbers`. The same arguments give the same model on one machine.
    """
    if method not in ("auto", "itakura", "tuned"):
        raise UsageError(f"Unknown method {method!r}; expected tuned or itakura.")
    if size is not None and (size not in SHAPES or method == "itakura"):
        raise UsageError(f"Invalid size {size!r}: the tuned method has {', '.join(SHAPES)}.")
    target = None if board is None else get_board(board)
    if isinstance(corpus, Path | str) and Path(corpus).suffix.lower() in (".yaml", ".yml"):
        from sayso.training.sentences.pipeline import train_grammar  # It needs the train extra.

        if background is not None or method == "itakura":
            raise UsageError("--background and --method itakura do not apply to a grammar.")
        return train_grammar(
            Path(corpus), recordings, words, target, wake, size, seed, keep_numbers
        )
    if recordings is not None:
        raise UsageError("--recordings adapts a grammar; give a corpus of keywords as CORPUS.")
    if words and method == "itakura":
        raise UsageError("--method itakura needs a corpus of recordings, and takes no --words.")
    entries = [words] if isinstance(words, str) else words
    pronunciations = pronounce_keywords(entries, language) if entries else []
    if corpus is None:
        if not words:
            raise UsageError("Give a corpus, or type the keywords after --words.")
        return _train_typed(pronunciations, background, target, wake, size, seed, keep_numbers)
    if not isinstance(corpus, Corpus):
        corpus = read_corpus(corpus, "train")
    recorded = set(map(to_match_key, corpus.words))
    typed = [item.keyword for item in pronunciations if to_match_key(item.keyword) not in recorded]
    wake = find_wake_word((*corpus.words, *typed), wake)
    earlier = keep_numbers.words if keep_numbers else ()
    keywords = assign_keyword_ids(earlier, (*corpus.words, *typed))
    random = np.random.default_rng(seed)
    dataset = read_dataset(random, corpus, None if background is None else Path(background))
    if method == "itakura":
        trained = train_itakura(dataset, target, seed)
    elif _has_few_voices(dataset) and (typed or _affords_general_encoder(dataset, target, size)):
        from sayso.training.frozen.pipeline import train_frozen  # JAX takes a second to load.

        trained = train_frozen(dataset, pronunciations, target, size, seed, wake)
    else:
        from sayso.training.tuned import train_tuned  # JAX takes a second to load.

        trained = train_tuned(dataset, pronunciations, target, size, effort, seed, wake)

    dataset = trained.dataset
    held_out = dataset.real_validation_indices
    clips, audio = [dataset.clips[i] for i in held_out], [dataset.audio[i] for i in held_out]
    streaming = measure_recall_by_condition(
        trained.validation_model, clips, audio, Sounds(), [QUIET], seed
    )
    training = Training(
        replace(
            trained.model, wake=wake, training=_build_corpus_record(dataset, trained, target, seed)
        ),
        validate_model(trained.validation_model, dataset, held_out, forced=False),
        validate_model(trained.validation_model, dataset, held_out, forced=True),
        streaming[0] if streaming else None,
        dataset.split.by_speaker and len(held_out) > 0,
        trained.false_alarms_per_hour,
        estimate_cost(trained.model, target) if target and not target.is_native else None,
        (*corpus.notes, *_describe_exclusions(dataset, trained), *trained.notes),
        {item.keyword: item.ipa for item in pronunciations},
    )
    record = replace(training.model.training, estimate=training.estimate)
    return replace(
        training, model=reorder_keywords(replace(training.model, training=record), keywords)
    )


def _has_few_voices(dataset: Dataset) -> bool:
    """Return whether fine-tuning would fit the encoder to the recorded speakers alone.

    Where speakers are unnamed, the utterance count stands for theirs.
    """
    if any(clip.synthetic for clip in dataset.clips):
        return False
    if None in (speakers := {clip.speaker for clip in dataset.clips}):
        return len(dataset.clips) < _MIN_TUNING_UTTERANCES * len(dataset.keywords)
    return len(speakers) < _MIN_TUNING_SPEAKERS


def _affords_general_encoder(dataset: Dataset, board: Board | None, size: Size | None) -> bool:
    """The two smaller encoders tell keywords apart only after fine-tuning, even for one voice."""
    from sayso.training.encoder_selection import select_encoder  # JAX takes a second to load.
    from sayso.training.finetuning.plan import create_plan

    plan = create_plan(dataset.keywords, dataset.utterances, 1, 1, {})
    return select_encoder(plan, None, board, size).size in ("medium", "large")


def _train_typed(
    pronunciations: Sequence[Pronunciation],
    background: Path | str | None,
    board: Board | None,
    wake: str | None,
    size: Size | None,
    seed: int,
    keep_numbers: Model | None,
) -> Training:
    from sayso.training.frozen.pipeline import train_from_text  # JAX takes a second to load.

    typed = tuple(item.keyword for item in pronunciations)
    wake = find_wake_word(typed, wake)
    keywords = assign_keyword_ids(keep_numbers.words if keep_numbers else (), typed)
    files = find_audio(Path(background)) if background else []
    model, notes = train_from_text(pronunciations, board, size, seed, wake, files)
    record = _build_record(build_keyword_tree(model), board, seed)
    return Training(
        reorder_keywords(replace(model, wake=wake, training=record), keywords),
        *(Evaluation(()), Evaluation(()), None, False, None),
        estimate_cost(model, board) if board and not board.is_native else None,
        tuple(notes),
        {item.keyword: item.ipa for item in pronunciations},
    )


def _build_record(tree: Sequence[tuple[int, int]], board: Board | None, seed: int) -> Record:
    edges = tuple((int(first), int(second)) for first, second in tree)
    return Record((), edges, board.name if board else None, int(seed))


def _build_corpus_record(
    dataset: Dataset, trained: TrainedModels, board: Board | None, seed: int
) -> Record:
    def build_entry(clip: Clip, samples: Samples, usage: Usage) -> TrainingUtterance:
        file = f"{clip.path.parent.name}/{clip.path.name}"
        return TrainingUtterance(clip.word, clip.speaker, file, compute_fingerprint(samples), usage)

    rows = (
        *map(build_entry, dataset.clips, dataset.audio, trained.usages),
        *(build_entry(clip, samples, "no word") for clip, samples in dataset.rejected),
    )
    record = _build_record(trained.tree, board, seed)
    return replace(record, takes=rows, background_seconds=dataset.background_seconds)


def _describe_exclusions(dataset: Dataset, trained: TrainedModels) -> list[str]:
    usages = [
        *zip(dataset.clips, trained.usages, strict=True),
        *((clip, "no word") for clip, _ in dataset.rejected),
    ]
    reasons = {
        "no word": "in which no word of 0.1 to 3 s stands out",
        "edited": "that sound like another word",
        "unused": f"over the limit of {MAX_ITAKURA_UTTERANCES:,} for Itakura templates",
    }
    notes = []
    for usage, reason in reasons.items():
        if paths := [str(clip.path) for clip, actual in usages if actual == usage]:
            suffix = ", ..." if len(paths) > _MAX_PATHS else ""
            count = f"{len(paths):,} take{'s' * (len(paths) > 1)}"
            notes.append(f"Left out {count} {reason}: {', '.join(paths[:_MAX_PATHS])}{suffix}")
    return notes
