"""Templates from pronunciations, by the phoneme encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from sayso.base.keywords import to_match_key
from sayso.model.frames import MAX_TUNED_FRAMES
from sayso.recording.pronunciation import Pronunciation
from sayso.training.encoder.phoneme_encoder import unpack_phoneme_encoder
from sayso.training.encoder.pretrained import Weights
from sayso.training.finetuning.initialisation import scale_text_template
from sayso.training.finetuning.plan import MIN_FRAMES, Plan
from sayso.training.finetuning.text_templates import (
    Transcription,
    build_text_template,
    get_template_length,
    transcribe_ipa,
)
from sayso.training.frozen.edges import EDGE_FRAMES
from sayso.training.frozen.templates import Templates

FRAME_LOG_ODDS = 3.3


def add_typed_keywords(
    plan: Plan, pronunciations: Sequence[Pronunciation], wake: str | None
) -> tuple[Plan, NDArray[np.int32]]:
    """Return `plan` with the transcriptions and new keywords, and each keyword's edge count.

    A command that follows a wake word needs no silence around it, and so has no edge frames.
    """
    keywords, lengths, transcriptions = list(plan.keywords), plan.lengths.tolist(), {}
    labels = {to_match_key(keyword): label for label, keyword in enumerate(keywords)}
    for item in pronunciations:
        label = labels.get(to_match_key(item.keyword), len(keywords))
        transcriptions[label] = transcribe_ipa(item.ipa)
        if label == len(keywords):
            keywords.append(item.keyword)
            lengths.append(max(get_template_length(transcriptions[label]), MIN_FRAMES))
    edge_counts = np.array([EDGE_FRAMES * (wake in (None, word)) for word in keywords], np.int32)
    totals = np.minimum(edge_counts + lengths, MAX_TUNED_FRAMES).astype(np.int32)
    plan = replace(plan, keywords=tuple(keywords), lengths=totals, transcriptions=transcriptions)
    return plan, edge_counts


def build_text_templates(
    weights: Weights,
    transcriptions: Mapping[int, Transcription],
    lengths: NDArray[np.int32],
    background: NDArray[np.float32],
) -> Templates:
    """Return a template for each of `lengths`; those without a transcription are zero."""
    phoneme_encoder = unpack_phoneme_encoder(weights)
    templates = np.zeros((len(lengths), MAX_TUNED_FRAMES, background.shape[-1]), np.float32)
    biases = np.zeros(len(lengths), np.float32)
    for label, transcription in transcriptions.items():
        directions = build_text_template(phoneme_encoder, transcription, lengths[label])
        frames, biases[label] = scale_text_template(directions, background, FRAME_LOG_ODDS)
        templates[label, : len(frames)] = frames
    return Templates(*map(jnp.asarray, (templates, biases, lengths)))
