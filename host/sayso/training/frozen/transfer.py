"""Moves templates from the pre-trained encoder to a fine-tuned one, by a linear map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from sayso.audio import Samples
from sayso.engine.teacher import compute_embeddings
from sayso.model import Model, TunedFrames
from sayso.training.calibration import replace_keyword_rules
from sayso.training.encoder.quantisation import round_int8
from sayso.training.finetuning.plan import Plan


def merge_keywords(tuned: Model, frozen: Model, plan: Plan, speech: Sequence[Samples]) -> Model:
    """Return `tuned` with the keywords of `frozen` after its own, as `plan` lists them.

    A moved frame's score is the least-squares fit to its original score on `speech`, stretched to
    the same variance, so that its threshold still holds.
    """
    first, second = tuned.frames, frozen.frames
    assert isinstance(first, TunedFrames)
    assert isinstance(second, TunedFrames)
    vectors, scores = _embed_speech(tuned, speech), _embed_speech(frozen, speech) @ second.vectors.T
    moved = np.linalg.lstsq(vectors, scores)[0]
    moved *= scores.std(axis=0) / (vectors @ moved).std(axis=0)
    frames = structs.replace(
        first,
        vectors=np.vstack([first.vectors, round_int8(moved.T)]),
        template_biases_q4=np.append(first.template_biases_q4, second.template_biases_q4),
        word_thresholds=np.append(first.word_thresholds, second.word_thresholds),
        word_talk_penalties=np.append(first.word_talk_penalties, second.word_talk_penalties),
        word_patience=plan.hold_offs,
    )
    threshold = min(tuned.threshold, frozen.threshold)
    merged = replace(
        tuned,
        words=plan.keywords,
        template_words=np.arange(len(plan.keywords), dtype=np.uint8),
        template_lengths=plan.lengths.astype(np.uint8),
        frames=frames,
        threshold=threshold,
        take_leeway=tuned.take_leeway + threshold - tuned.threshold,
    )
    bases = np.repeat([tuned.threshold, frozen.threshold], [len(tuned.words), len(frozen.words)])
    return replace_keyword_rules(merged, word_thresholds=bases - threshold + frames.word_thresholds)


def _embed_speech(model: Model, speech: Sequence[Samples]) -> NDArray[np.float32]:
    """Without its speech probe, which finds the pauses, every encoder gives the same steps."""
    assert isinstance(model.frames, TunedFrames)
    model = replace(model, frames=structs.replace(model.frames, speech_probe=None))
    return np.concatenate([compute_embeddings(model, each) for each in speech], dtype=np.float32)
