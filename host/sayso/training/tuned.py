"""The default method: select an encoder, fine-tune it with the templates, calibrate thresholds."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from sayso.base.keywords import to_match_key
from sayso.engine import recognize
from sayso.engine.teacher import compute_embeddings
from sayso.model import Model, Usage
from sayso.recording.mislabels import find_mislabels
from sayso.recording.pronunciation import Pronunciation
from sayso.targets.boards import Board
from sayso.template_selection import Indices
from sayso.training import calibration
from sayso.training.augmentation.streams import StreamGenerator
from sayso.training.dataset import Dataset
from sayso.training.encoder.pretrained import Size, load_pretrained
from sayso.training.encoder_selection import select_encoder
from sayso.training.finetuning.plan import EMPTY_PLAN, Plan, create_plan
from sayso.training.finetuning.text_templates import find_transcriptions
from sayso.training.finetuning.trainer import Trainer, precompile_round
from sayso.training.frozen.text import add_typed_keywords
from sayso.training.frozen.trainer import FrozenTrainer
from sayso.training.frozen.transfer import merge_keywords
from sayso.training.negatives import collect_negatives
from sayso.training.similarity import measure_similarity
from sayso.training.trained import TrainedModels, build_keyword_tree, validate_model
from sayso.training.validation import sample_by_keyword

_SIMILARITY_STREAMS = 15
_COMMON_KEYWORDS_AT, _VALIDATION_MODEL_AT = 0.3, 0.65
_CONVERGED_ROUNDS = 60
"""From this many rounds, the validation model scores speech much as the final model does. Its peaks
can then set the thresholds, which frees the held-out speech for training."""
_MAX_LARGE_ROUNDS = 160
"""The large encoder's rounds cost twice the medium one's, and it needs fewer."""
_SYNTHETIC_RATE_SCALE = 0.4
_UTTERANCES_PER_KEYWORD = 12


def train_tuned(
    dataset: Dataset,
    pronunciations: Sequence[Pronunciation],
    board: Board | None,
    size: Size | None,
    effort: float,
    seed: int,
    wake: str | None,
) -> TrainedModels:
    """A typed keyword without takes is made for the pre-trained encoder, and merged at the end."""
    random = np.random.default_rng(seed)
    speaker_count = len({clip.speaker or clip.path for clip in dataset.clips if not clip.synthetic})
    transcriptions = find_transcriptions(dataset.clips, dataset.utterances, pronunciations)
    plan = create_plan(dataset.keywords, dataset.utterances, speaker_count, effort, transcriptions)
    mislabelled = list(find_mislabels(dataset.audio, dataset.labels).suggested_labels)
    recorded, count = set(map(to_match_key, plan.keywords)), len(plan.keywords)
    without_takes = [item for item in pronunciations if to_match_key(item.keyword) not in recorded]
    typed, edge_counts = add_typed_keywords(EMPTY_PLAN, without_takes, wake)
    lengths = np.append(plan.lengths, typed.lengths)
    combined = replace(plan, keywords=plan.keywords + typed.keywords, lengths=lengths)
    selection = select_encoder(combined, dataset, board, size)
    size, dataset = selection.size, selection.dataset
    plan = replace(selection.plan, keywords=plan.keywords, lengths=selection.plan.lengths[:count])
    typed = replace(typed, lengths=selection.plan.lengths[count:], front_end=plan.front_end)
    rate = dataset.rate
    if size == "small":
        plan = plan.adapt_to_small_encoder(speaker_count)
    elif size == "large":
        plan = replace(plan, rounds=min(plan.rounds, math.ceil(effort * _MAX_LARGE_ROUNDS)))
    converged = plan.rounds >= _CONVERGED_ROUNDS
    train, all_indices = (
        np.setdiff1d(split, mislabelled) for split in (dataset.split.train, dataset.all_indices)
    )

    weights = load_pretrained(size)
    with ThreadPoolExecutor(1) as executor:
        compiling = executor.submit(precompile_round, plan, weights)
        negatives = collect_negatives(dataset, seed)
        if not negatives.has_real_speech:
            # At the full rate, the encoder would learn only to tell real from synthetic speech.
            plan = replace(plan, encoder_rate=_SYNTHETIC_RATE_SCALE * plan.encoder_rate)
        mixing = executor.submit(
            calibration.build_validation_streams, random.spawn(1)[0], negatives.validation, rate
        )
        background = negatives.train.speech, negatives.train.noise
        streams = StreamGenerator(random, *background, plan.phrases, rate, plan.augmentation)
        fine_tuner = Trainer(random, plan, weights, streams, [dataset.utterances[i] for i in train])
        compiling.result()
        speech = mixing.result()

    def run_stage(indices: Indices, until: float, title: str) -> None:
        fine_tuner.run([dataset.utterances[index] for index in indices], until, title)

    def score_sample(model: Model, indices: Indices) -> tuple[Indices, list[int]]:
        limit = max(_UTTERANCES_PER_KEYWORD * len(dataset.keywords), 200)
        subset = sample_by_keyword(random, dataset.labels, indices, limit)
        return subset, [recognize(model, dataset.audio[i], True, rate).score for i in subset]

    def calibrate_model(
        model: Model, indices: Indices, peaks: calibration.Peaks
    ) -> tuple[Model, float]:
        subset, scores = score_sample(model, indices)
        seen, unseen = (np.quantile(values, 0.25) for values in (scores, unseen_scores or scores))
        unseen_gap = max(float(seen - unseen), 0)
        model, per_hour = calibration.calibrate_thresholds(
            model,
            replace(peaks, real_speech=negatives.has_real_speech),
            calibration.get_target_rate(len(dataset.keywords)),
            list(zip(dataset.labels[subset].tolist(), scores, strict=True)),
            text_defined=bool(plan.transcriptions),
            size=size,
            unseen_gap=unseen_gap,
        )
        phrases = [u for i in subset if (u := dataset.utterances[i]).label in plan.phrases]
        return calibration.calibrate_phrases(model, phrases, unseen_gap), per_hour

    run_stage(train, _COMMON_KEYWORDS_AT, "Tuning")
    if negatives.has_real_speech:
        streams.common_keywords = calibration.find_common_keywords(
            fine_tuner.export_model(), speech
        )
    run_stage(train, _VALIDATION_MODEL_AT, "Tuning")
    validation_model = fine_tuner.export_model()
    held_out = dataset.real_validation_indices
    unseen_scores = score_sample(validation_model, held_out)[1] if len(held_out) else []
    if converged:
        streams.add_speech(negatives.validation.speech)
    run_stage(all_indices, 1, "Tuning on all takes")
    model = fine_tuner.export_model()
    peaks = calibration.find_peaks(validation_model if converged else model, speech)
    model, per_hour = calibrate_model(model, all_indices, peaks)
    if len(held_out):
        if not converged:  # Half of the speech suffices for an estimate from so few utterances.
            peaks = calibration.find_peaks(validation_model, speech[::2])
        validation_model = calibrate_model(validation_model, train, peaks)[0]
        answers = validate_model(validation_model, dataset, held_out, forced=True).answers
        correct = [answer.result.score for answer in answers if answer.correct]
        validation_model, model = (
            calibration.calibrate_utterance_margin(m, correct) for m in (validation_model, model)
        )
    if typed.keywords:
        frozen = FrozenTrainer(typed, size, edge_counts, seed).train_model((), dataset.background)
        model = merge_keywords(model, frozen, selection.plan, speech[:_SIMILARITY_STREAMS])
    embeddings = np.concatenate(
        [compute_embeddings(model, s) for s in speech[:_SIMILARITY_STREAMS]]
    )
    model = replace(model, teachable=measure_similarity(model.layers, embeddings))
    usages: list[Usage] = ["edited" if i in mislabelled else "tuned" for i in dataset.all_indices]
    measured = per_hour if negatives.has_real_speech else None
    tree = build_keyword_tree(model)
    notes = [*selection.notes, *_describe_unused_text(plan, pronunciations)]
    return TrainedModels(dataset, model, validation_model, usages, tree, measured, notes)


def _describe_unused_text(plan: Plan, pronunciations: Sequence[Pronunciation]) -> list[str]:
    keys = {to_match_key(k) for i, k in enumerate(plan.keywords) if i not in plan.transcriptions}
    unused = [f'"{item.keyword}"' for item in pronunciations if to_match_key(item.keyword) in keys]
    note = f"The takes of {', '.join(unused)} are enough, so their pronunciations were not needed."
    return [note] if unused else []
