"""Evaluation of a model on a corpus with the host's engine."""

import math
from collections.abc import Sequence
from pathlib import Path

from sayso.audio import Samples
from sayso.base.errors import SaysoError, UsageError
from sayso.base.progress import map_on_all_cores
from sayso.corpus import Clip, Corpus, read_clips, read_corpus
from sayso.engine import recognize
from sayso.evaluation.mixing import add_recorded_noise
from sayso.evaluation.rooms import evaluate_streaming, measure_quiet_recall
from sayso.evaluation.scores import Answer, Evaluation, match_model_spelling
from sayso.model import Model, compute_fingerprint


def evaluate(
    model: Model,
    corpus: Corpus | Path | str,
    *,
    forced: bool = False,
    noise: Path | str | None = None,
    snr: float | None = None,
    background: Path | str | None = None,
    rooms: bool = False,
    streaming: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Recognize every utterance of `corpus`, with `noise` mixed in at `snr` decibels if given.

    With `background`, also count the false alarms in it and measure recall in continuous audio.
    With `rooms`, also measure recall in background speech, music, noise and reverberation.
    With `streaming` and neither of those, also measure recall in a quiet stream.
    """
    if (noise is None) != (snr is None) or not math.isfinite(snr or 0):
        raise UsageError("--noise DIR and a finite --snr DB must be given together.")
    clips, audio, notes = load_test_set(model, corpus)
    if noise is not None and snr is not None:
        audio = add_recorded_noise(audio, Path(noise), snr, seed, model.sample_rate)
    continuous, room_results = evaluate_streaming(model, clips, audio, background, rooms, seed)
    answers = recognize_clips(model, clips, audio, forced, "Recognising")
    needs_recall = streaming and not (continuous or room_results)
    quiet = measure_quiet_recall(model, clips, audio, seed) if needs_recall else None
    return Evaluation(answers, continuous, notes, room_results, quiet)


def load_test_set(
    model: Model, corpus: Corpus | Path | str
) -> tuple[list[Clip], list[Samples], tuple[str, ...]]:
    """Return the test clips, their audio at the model's sample rate, and notes for the user."""
    if not isinstance(corpus, Corpus):
        corpus = read_corpus(corpus, "test", has_sentences=model.grammar is not None)
    clips = match_model_spelling(model, corpus.clips)
    _require_known_slots(model, clips)
    audio = read_clips(clips, model.sample_rate)
    return clips, audio, (*corpus.notes, *describe_overlap(model, clips, audio))


def _require_known_slots(model: Model, clips: Sequence[Clip]) -> None:
    intents = {item.name: item.slots for item in model.grammar.intents} if model.grammar else {}
    for clip in clips:
        if clip.word in intents and (unknown := set(clip.slots or ()) - set(intents[clip.word])):
            raise SaysoError(
                f'{clip.path}: the manifest gives it the slot "{min(unknown)}", but {clip.word} '
                f"has {', '.join(intents[clip.word]) or 'none'}"
            )


def recognize_clips(
    model: Model,
    clips: Sequence[Clip],
    audio: Sequence[Samples],
    forced: bool,
    title: str | None = None,
) -> tuple[Answer, ...]:
    results = map_on_all_cores(
        lambda samples: recognize(model, samples, forced, model.sample_rate), audio, title
    )
    return tuple(
        Answer(clip, result, clip.word in model.known_words)
        for clip, result in zip(clips, results, strict=True)
    )


def describe_overlap(model: Model, clips: Sequence[Clip], audio: Sequence[Samples]) -> list[str]:
    """Return notes on overlap with the training set and on out-of-vocabulary keywords."""
    notes = []
    utterances = model.training.takes
    fingerprints = {utterance.fingerprint for utterance in utterances}
    if overlap_count := sum(compute_fingerprint(samples) in fingerprints for samples in audio):
        notes.append(
            f"{overlap_count:,} of {len(clips):,} clips were in the training set, so the "
            "figures are optimistic."
        )
    speakers = {clip.speaker for clip in clips if clip.speaker is not None}
    if seen_speakers := sorted(speakers & {utterance.speaker for utterance in utterances}):
        notes.append(
            f"{len(seen_speakers):,} of {len(speakers):,} speakers, such as {seen_speakers[0]}, "
            "were in the training set, so the figures do not hold for unseen speakers."
        )
    if unknown := sorted({clip.word for clip in clips} - set(model.known_words)):
        notes.append(
            f"The model does not know {', '.join(unknown)}; the correct result for those is "
            "no word."
        )
    return notes
