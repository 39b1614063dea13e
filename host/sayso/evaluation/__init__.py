"""Model evaluation: on isolated utterances, in noise, and in continuous audio."""

from sayso.evaluation.continuous import Continuous
from sayso.evaluation.intervals import compute_wilson_interval
from sayso.evaluation.running import evaluate
from sayso.evaluation.scores import Answer, Evaluation, match_model_spelling

__all__ = [
    "Answer",
    "Continuous",
    "Evaluation",
    "compute_wilson_interval",
    "evaluate",
    "match_model_spelling",
]
