"""Conversion of older headers to the current format, preserving model IDs."""

import math
from typing import Any

import msgspec

_LOUD_STEP_OF_FORMAT_5 = 256


class _PauseRule(msgspec.Struct, forbid_unknown_fields=True):
    """The detector parameters of formats 2 to 8. Only a model's ID still depends on them."""

    pause_by_contrast: bool = False
    low_band_halves: int = 1
    doubting_steps: int = 0
    pause_depth_q8: int = 1700
    loud_step_q8: int = 0
    lull_leeway: int = 0


def upgrade_header(header: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1:
        return _upgrade_format_1(header)
    if version > 8 or (frames := dict(header["frames"]))["type"] != "tuned":
        return header
    if version <= 5:
        frames["pause_rule"] = {
            "pause_by_contrast": frames.pop("pause_by_contrast", False),
            "loud_step_q8": _LOUD_STEP_OF_FORMAT_5 if frames.pop("talk_has_peaks", False) else 0,
        }
    rule = msgspec.convert(frames.pop("pause_rule", {}), _PauseRule)
    return {**header, "frames": {**frames, "id_strings": _get_id_strings(rule)}}


def _get_id_strings(rule: _PauseRule) -> list[str]:
    """Return the strings that `rule` adds to the ID hash. Boards store the IDs of older models."""
    contrast, peaks = rule.pause_by_contrast, rule.loud_step_q8 > 0
    if rule == _PauseRule(contrast, loud_step_q8=peaks * _LOUD_STEP_OF_FORMAT_5):
        return ["pause by contrast"] * contrast + ["talk has peaks"] * peaks
    fields = msgspec.structs.asdict(rule)
    if not rule.lull_leeway:
        del fields["lull_leeway"]
    return [ascii(fields)]


def _upgrade_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Convert a format 1 header, which has one ordered list of arrays and lists the utterances."""
    old = dict(header)
    arrays, start = [], 0
    for entry in old.pop("arrays")[:64]:
        arrays.append({**entry, "start": start})
        start += math.prod(map(int, entry["shape"][:2])) * (2 if entry["type"] == "int16" else 1)
    old["template_words"], old["template_lengths"], frame_array, *remaining = arrays
    layers = old.pop("layers")
    if (method := old.pop("method")) == "itakura":
        (gains,) = remaining
        old["frames"] = {"type": "itakura", "predictors": frame_array, "predictor_gains_q8": gains}
    else:
        parts = zip(remaining[0::3], remaining[1::3], remaining[2::3], layers, strict=True)
        layers = [{"filter": f, "weights": w, "biases": b, **shifts} for f, w, b, shifts in parts]
        old["frames"] = {"type": f"{method}_v1", "vectors": frame_array, "layers": layers}
    utterances = [{**entry, "usage": entry["fate"]} for entry in old["training"]["takes"]]
    return {**old, "training": {**old["training"], "takes": utterances}}
