"""A trained model, and the file that holds one."""

from sayso.model.definition import MAX_SCORE, FrontEnd, Method, Model, Teachable, find_wake_word
from sayso.model.frames import (
    ITAKURA_ORDER,
    EncodedFrames,
    ItakuraFrames,
    Layer,
    TunedFrames,
    TunedFramesV1,
)
from sayso.model.grammar import Grammar, Intent, Slot, SlotValue
from sayso.model.record import Estimate, Record, TrainingUtterance, Usage, compute_fingerprint

__all__ = [
    "ITAKURA_ORDER",
    "MAX_SCORE",
    "EncodedFrames",
    "Estimate",
    "FrontEnd",
    "Grammar",
    "Intent",
    "ItakuraFrames",
    "Layer",
    "Method",
    "Model",
    "Record",
    "Slot",
    "SlotValue",
    "Teachable",
    "TrainingUtterance",
    "TunedFrames",
    "TunedFramesV1",
    "Usage",
    "compute_fingerprint",
    "find_wake_word",
]
