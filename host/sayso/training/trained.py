"""The result that both training methods return to the pipeline."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from sayso.evaluation import Evaluation
from sayso.evaluation.running import recognize_clips
from sayso.model import Model, TunedFrames, Usage
from sayso.template_selection import Indices, LazyDistances, build_spanning_tree
from sayso.training.dataset import Dataset


@dataclass(frozen=True, eq=False)
class TrainedModels:
    dataset: Dataset
    """The dataset at the model's sample rate."""
    model: Model
    validation_model: Model
    """Trained identically but without the validation set, on which it is evaluated."""
    usages: list[Usage]
    tree: list[tuple[int, int]]
    false_alarms_per_hour: float | None
    notes: list[str]


def validate_model(model: Model, dataset: Dataset, held_out: Indices, forced: bool) -> Evaluation:
    clips, audio = [dataset.clips[i] for i in held_out], [dataset.audio[i] for i in held_out]
    return Evaluation(recognize_clips(model, clips, audio, forced, "Judging on held-out takes"))


def build_keyword_tree(model: Model) -> list[tuple[int, int]]:
    """Return the spanning tree of the templates, each resampled to 8 frames."""
    assert isinstance(model.frames, TunedFrames)
    rows = [np.linspace(span.start, span.stop - 1, 8).round() for span in model.template_spans]
    flat = model.frames.vectors[np.array(rows, np.intp)].reshape(len(rows), -1)
    distances = LazyDistances(len(flat), lambda rows_a, rows_b: cdist(flat[rows_a], flat[rows_b]))
    return build_spanning_tree(distances, np.arange(len(flat)))
