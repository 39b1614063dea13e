"""Flashing a model to a physical board, and verifying the result."""

from sayso.flashing.model_update import ModelUpdate, update_model
from sayso.flashing.programming import FlashResult, flash

__all__ = ["FlashResult", "ModelUpdate", "flash", "update_model"]
