"""A model's properties and its estimated cost on each board, as `sayso info` reports them."""

from dataclasses import asdict
from typing import Any

from sayso.engine import HOP_SECONDS, count_work_words
from sayso.model import Model, TunedFrames
from sayso.model.definition import DEFAULT_SENSITIVITY
from sayso.targets.cost_model import describe_costs


def describe(model: Model) -> dict[str, Any]:
    """Return the properties of `model` under the keys of `sayso info --json`."""
    grammar = model.grammar
    return {
        "id": f"{model.id:08x}",
        "method": model.method,
        "sample_rate": model.sample_rate,
        "encoder_weights": sum(layer.weights.size + layer.filter.size for layer in model.layers),
        "staggered": model.front_end.staggered,
        "teachable": model.teachable is not None,
        "data_bytes": model.data_bytes,
        "work_bytes": 4 * count_work_words(model),
        "sensitivity": model.sensitivity,
        "wake": model.wake,
        "wake_window": round(model.wake_window_hops * HOP_SECONDS, 2),
        "renew": model.wake_renews,
        "words": [_describe_keyword(model, index) for index in range(len(model.words))],
        "intents": {item.name: list(item.slots) for item in grammar.intents} if grammar else {},
        "slots": {slot.name: list(slot.texts) or None for slot in grammar.slots} if grammar else {},
        "boards": describe_costs([model]),
        **asdict(model.training.estimate),
    }


def _describe_keyword(model: Model, index: int) -> dict[str, Any]:
    keyword = model.words[index]
    frames = model.frames
    tuned = isinstance(frames, TunedFrames)
    return {
        "number": index,
        "word": keyword,
        "templates": int((model.template_words == index).sum()),
        "sensitivity": model.word_sensitivities.get(keyword, DEFAULT_SENSITIVITY),
        "threshold": model.get_threshold(keyword),
        "handicap": model.get_score_offset(keyword),
        "talk_penalty": int(frames.fields["word_talk_penalties"][index]) if tuned else 0,
    }
