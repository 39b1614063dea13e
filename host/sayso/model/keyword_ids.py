"""Stable keyword IDs across models, for stored settings and serial peers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from sayso.base.errors import UsageError
from sayso.base.keywords import to_match_key
from sayso.base.limits import MAX_KEYWORDS
from sayso.model.definition import Model, match_keyword
from sayso.model.frames import TunedFrames
from sayso.model.record import Record


def assign_keyword_ids(earlier: Sequence[str], words: Sequence[str]) -> tuple[str, ...]:
    """Return `words` at the indices that they have in `earlier`, followed by the new keywords.

    A removed keyword stays in the list, so that its ID is never reused.
    """
    respelt = {to_match_key(keyword): keyword for keyword in words if keyword not in earlier}
    kept = [name if name in words else respelt.pop(to_match_key(name), name) for name in earlier]
    ordered = (*kept, *(keyword for keyword in words if keyword not in kept))
    if len(ordered) > MAX_KEYWORDS:
        raise UsageError(
            f"The earlier model's words and the new ones are {len(ordered)} together; the limit "
            f"is {MAX_KEYWORDS}."
        )
    return ordered


def reorder_keywords(model: Model, words: Sequence[str]) -> Model:
    """Return `model` with its keywords in the order of `words`. Extra keywords get no template."""
    new_ids = np.array([words.index(keyword) for keyword in model.words], np.uint8)
    frames = model.frames
    if isinstance(frames, TunedFrames):
        rules = {name: np.zeros(len(words), np.uint8) for name in TunedFrames.word_rules}
        for name, rule in rules.items():
            rule[new_ids] = getattr(frames, name)
        frames = structs.replace(frames, **rules)
    tree = tuple((int(new_ids[u]), int(new_ids[v])) for u, v in model.training.tree)
    return replace(
        model,
        words=tuple(words),
        template_words=new_ids[model.template_words],
        frames=frames,
        training=replace(model.training, tree=tree),
    )


def rename_keywords(model: Model, words: Sequence[str]) -> Model:
    """Return `model` with `words[i]` as the name of keyword ID `i`, in its settings too."""
    names = dict(zip(model.words, words, strict=True))
    utterances = tuple(replace(u, word=names.get(u.word, u.word)) for u in model.training.takes)
    return replace(
        model,
        words=tuple(words),
        grammar=model.grammar and model.grammar.rename_intents(names),
        wake=model.wake and names[model.wake],
        word_sensitivities={names[word]: value for word, value in model.word_sensitivities.items()},
        training=replace(model.training, takes=utterances),
    )


def release_reserved_ids(model: Model) -> Model:
    """Return `model` without removed keywords and training metadata. The IDs become consecutive."""
    words, frames = model.known_words, model.frames
    kept_ids = np.array([model.words.index(keyword) for keyword in words], np.intp)
    template_ids = np.searchsorted(kept_ids, model.template_words)
    if isinstance(frames, TunedFrames):
        rules = {name: getattr(frames, name)[kept_ids] for name in TunedFrames.word_rules}
        frames = structs.replace(frames, **rules)
    return replace(
        model,
        words=words,
        template_words=template_ids.astype(np.uint8),
        frames=frames,
        wake=model.wake if model.wake in words else None,
        word_sensitivities={
            w: value for w, value in model.word_sensitivities.items() if w in words
        },
        training=Record(),
    )


def remove_keyword(model: Model, text: str) -> Model:
    """Return `model` without the templates of the keyword `text`, whose ID stays reserved."""
    keyword = match_keyword(model.known_words, text)
    if keyword in model.intents:
        raise UsageError(f"{keyword!r} is an intent. Remove it from the grammar, and train again.")
    if len(model.known_words) == 1 and not model.teachable:
        raise UsageError(f"{keyword!r} is the model's last word.")
    if keyword == model.wake:
        raise UsageError(
            f"{keyword!r} is the wake word. To remove it, also give --wake with another keyword, "
            'or --wake "" to accept commands without a wake word.'
        )
    kept = model.template_words != model.words.index(keyword)
    rows = np.repeat(kept, model.template_lengths)
    masks = {"vectors": rows, "predictors": rows, "predictor_gains_q8": rows}
    arrays = {
        name: model.frames.fields[name][mask]
        for name, mask in (masks | {"template_biases_q4": kept}).items()
        if name in model.frames.fields
    }
    return replace(
        model,
        template_words=model.template_words[kept],
        template_lengths=model.template_lengths[kept],
        frames=structs.replace(model.frames, **arrays),
    )
