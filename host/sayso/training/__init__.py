"""Training: from a corpus to a model."""

from sayso.training.pipeline import train
from sayso.training.result import Training

__all__ = ["Training", "train"]
