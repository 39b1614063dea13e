"""Templates for text-defined keywords, computed from their phones.

The phoneme encoder was trained on phones in context in real speech, so its templates match real
speakers far better than templates trained on synthetic utterances.
"""

from collections import Counter
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from sayso.base.keywords import to_match_key
from sayso.corpus import Clip
from sayso.engine import HOP_SAMPLES, compute_features
from sayso.model.frames import MAX_TUNED_FRAMES
from sayso.recording.pronunciation import Pronunciation, transcribe_for_encoder
from sayso.training.augmentation.speech import Utterance
from sayso.training.encoder import network
from sayso.training.encoder.phoneme_encoder import (
    PhonemeEncoder,
    encode_contexts,
    unpack_phoneme_encoder,
)
from sayso.training.encoder.phones import SILENCE, compute_contexts, parse_ipa, to_states
from sayso.training.encoder.pretrained import SHAPES, Size, load_pretrained
from sayso.training.finetuning.dtw import IMPOSSIBLE, score_paths

Transcription = NDArray[np.uint8]
"""[half of a phone, 2, 4]: its context in fluent speech, and with a pause between all words."""

_REFERENCE_SIZE: Size = "medium"
_MIN_REAL_SPEAKERS = 5
FRAMES_PER_PHONE = 1.3
_MAX_UTTERANCES, _MAX_HOPS = 8, 180
_EDGE_STEPS = 5
_MIN_SIMILARITY = 0.55
"""Keywords in four languages scored 0.59 to 0.76 on their own utterances, 97% < 0.52 on others."""


def find_transcriptions(
    clips: Sequence[Clip], utterances: Sequence[Utterance], typed: Sequence[Pronunciation] = ()
) -> dict[int, Transcription]:
    """Return, by label, the transcriptions of espeak-ng keywords that have few real speakers.

    A keyword's directory may have been renamed, so its `utterances` (8 kHz) must match its text,
    unless it is in `typed`.
    """
    speaker_counts = Counter(
        keyword for keyword, _ in {(c.word, c.speaker or c.path) for c in clips if not c.synthetic}
    )
    synthesized: dict[int, list[tuple[Clip, Utterance]]] = {}
    for clip, utterance in zip(clips, utterances, strict=True):
        if clip.espeak_language and speaker_counts[clip.word] < _MIN_REAL_SPEAKERS:
            synthesized.setdefault(utterance.label, []).append((clip, utterance))
    if not synthesized:
        return {}
    weights = load_pretrained(_REFERENCE_SIZE)
    layers, encoder = network.unpack_layers(weights), unpack_phoneme_encoder(weights)
    accepted, ipa_by_key = {}, {to_match_key(item.keyword): item.ipa for item in typed}
    for label, pairs in synthesized.items():
        clip = pairs[0][0]
        if ipa := ipa_by_key.get(to_match_key(clip.word)):
            accepted[label] = transcribe_ipa(ipa)
            continue
        contexts = transcribe_keyword(clip.word, clip.espeak_language or "")
        examples = [utterance for _, utterance in pairs[:_MAX_UTTERANCES]]
        if len(contexts) and _score_match(layers, encoder, contexts, examples) >= _MIN_SIMILARITY:
            accepted[label] = contexts
    return accepted


def transcribe_keyword(keyword: str, language: str) -> Transcription:
    return transcribe_ipa(transcribe_for_encoder([keyword.replace("_", " ")], language)[0])


def transcribe_ipa(ipa: str) -> Transcription:
    phones = parse_ipa(ipa)
    fluent = [SILENCE, *(phone for phone in phones if phone != SILENCE), SILENCE]
    variants = []
    for states in map(to_states, (fluent, phones)):
        variants.append(compute_contexts(states, np.arange(len(states)))[states != SILENCE])
    return np.stack(variants, axis=1)


def get_template_length(contexts: Transcription) -> int:
    return min(round(FRAMES_PER_PHONE * len(contexts) / 2), MAX_TUNED_FRAMES)


def build_text_template(
    encoder: PhonemeEncoder, contexts: Transcription, length: int
) -> NDArray[np.float32]:
    """Return unit vectors[frame, output]. Each frame averages an equal fraction of the phones."""
    # Contexts are encoded singly, so that keywords of all lengths share one compilation.
    states = np.repeat(
        [jax.jit(encode_contexts)(encoder, context) for context in contexts], length, axis=0
    )
    blends = states.reshape(length, 2 * len(contexts), -1).mean(axis=1)
    return np.asarray(blends / np.linalg.norm(blends, axis=1, keepdims=True))


def _score_match(
    layers: network.Layers,
    encoder: PhonemeEncoder,
    contexts: Transcription,
    utterances: Sequence[Utterance],
) -> float:
    """Return the median over `utterances` of the mean cosine along the best full-length path."""
    length = get_template_length(contexts)
    template = build_text_template(encoder, contexts, length)
    frames, spans = [], []
    for utterance in utterances:
        values, hops = compute_features(utterance.samples, SHAPES[_REFERENCE_SIZE].front_end)
        frames.append(np.pad(values[:_MAX_HOPS], ((0, max(_MAX_HOPS - len(values), 0)), (0, 0))))
        span = np.divide([utterance.start, utterance.end], HOP_SAMPLES)
        spans.append(np.searchsorted(hops, span))
    sums = _score_best_paths(
        layers,
        np.pad(template, ((0, MAX_TUNED_FRAMES - length), (0, 0))),
        length,
        np.stack(frames, axis=1, dtype=np.float32),
        (np.array(spans) + network.DELAY_HOPS) / network.HOPS_PER_STEP,
    )
    return float(np.median(sums)) / length


@jax.jit
def _score_best_paths(
    layers: network.Layers, template: Array, length: Array, frames: Array, spans: Array
) -> Array:
    embeddings = network.encode_frames(layers, frames)
    at_start, at_end = abs(jnp.arange(len(embeddings))[:, None] - spans.T[:, None]) <= _EDGE_STEPS
    endings = score_paths(jnp.einsum("teo,fo->fte", embeddings, template), length, at_start)
    return jnp.where(at_end, endings, IMPOSSIBLE).max(axis=0)
