"""Plans a model over the unchanged encoder, and trains it with and without the validation set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sayso.audio import Samples
from sayso.corpus.background import read_background
from sayso.engine import spot
from sayso.evaluation.speech_detection import is_speech
from sayso.model import Model, Usage
from sayso.recording.mislabels import find_mislabels
from sayso.recording.pronunciation import Pronunciation
from sayso.targets.boards import Board
from sayso.template_selection import Indices
from sayso.training.dataset import Dataset
from sayso.training.encoder.pretrained import Size
from sayso.training.encoder_selection import select_encoder
from sayso.training.finetuning.plan import EMPTY_PLAN, create_plan
from sayso.training.frozen.text import add_typed_keywords
from sayso.training.frozen.trainer import FrozenTrainer
from sayso.training.trained import TrainedModels, build_keyword_tree
from sayso.training.validation import split_background

_MIN_MEASURED_SECONDS = 150


def train_from_text(
    pronunciations: Sequence[Pronunciation],
    board: Board | None,
    size: Size | None,
    seed: int,
    wake: str | None,
    background: Sequence[Path] = (),
) -> tuple[Model, list[str]]:
    """Return the model, and notes for the user. `background` is audio without commands."""
    plan, edge_counts = add_typed_keywords(EMPTY_PLAN, pronunciations, wake)
    selection = select_encoder(plan, None, board, size)
    rate = selection.plan.front_end.sample_rate
    chunks = read_background(background, np.random.default_rng(0), rate)
    trainer = FrozenTrainer(selection.plan, selection.size, edge_counts, seed)
    return trainer.train_model(background=chunks), selection.notes


def train_frozen(
    dataset: Dataset,
    pronunciations: Sequence[Pronunciation],
    board: Board | None,
    size: Size | None,
    seed: int,
    wake: str | None,
) -> TrainedModels:
    """Train on `dataset` and `pronunciations`, which may name keywords that `dataset` lacks."""
    recorded = create_plan(dataset.keywords, dataset.utterances, 1, 1, {})
    plan, edge_counts = add_typed_keywords(recorded, pronunciations, wake)
    mislabelled = list(find_mislabels(dataset.audio, dataset.labels).suggested_labels)
    selection = select_encoder(plan, dataset, board, size)
    dataset, trainer = (
        selection.dataset,
        FrozenTrainer(selection.plan, selection.size, edge_counts, seed),
    )

    def train_on(indices: Indices, background: Sequence[Samples]) -> Model:
        utterances = [dataset.utterances[index] for index in np.setdiff1d(indices, mislabelled)]
        return trainer.train_model(utterances, background)

    train_background, held_out = split_background(dataset.background)
    model = train_on(dataset.all_indices, dataset.background)
    has_validation = len(dataset.real_validation_indices) or held_out
    validation_model = train_on(dataset.split.train, train_background) if has_validation else model
    speech = [chunk for chunk in held_out if is_speech(chunk, dataset.rate)]
    seconds, per_hour = sum(map(len, speech)) / dataset.rate, None
    if seconds >= _MIN_MEASURED_SECONDS:
        per_hour = 3600 * len(list(spot(validation_model, speech, dataset.rate))) / seconds
    usages: list[Usage] = ["edited" if i in mislabelled else "tuned" for i in dataset.all_indices]
    tree = build_keyword_tree(model)
    return TrainedModels(dataset, model, validation_model, usages, tree, per_hour, selection.notes)
