"""Neural voices from Piper, an optional extra."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sayso.base.errors import SaysoError, UsageError
from sayso.base.tools import get_extra_hint, require_cpp_runtime
from sayso.recording.store import normalize_speaker_name
from sayso.recording.voices import Speech, Voice

if TYPE_CHECKING:
    from piper import PiperVoice

_REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<name>\w+)-(?P<quality>\w+)")


@dataclass(frozen=True)
class _Speaker:
    model: "PiperVoice"
    speaker_id: int | None

    def synthesize(self, keyword: str, rng: np.random.Generator) -> Speech:
        from piper import SynthesisConfig

        # Many models have only one speaker, so vary the pitch and vocal tract per utterance.
        rate_factor = float(np.exp(rng.uniform(-0.18, 0.16)))
        settings = SynthesisConfig(
            speaker_id=self.speaker_id,
            length_scale=rate_factor * rng.uniform(0.9, 1.4),
            noise_scale=rng.uniform(0.4, 0.8),
            noise_w_scale=rng.uniform(0.3, 0.8),
        )
        text = keyword + str(rng.choice([".", ".", "!", ","]))
        parts = [chunk.audio_float_array for chunk in self.model.synthesize(text, settings)]
        signal = np.concatenate([np.zeros(0, np.float32), *parts])
        return Speech(signal, self.model.config.sample_rate * rate_factor)


def load_piper_voices(
    models: Sequence[str], total: int, on_note: Callable[[str], None]
) -> list[Voice]:
    """Divide about `total` utterances per keyword among the speakers of the Piper `models`."""
    voices = []
    unique_names = list(dict.fromkeys(models))
    for name in unique_names:
        model = _load_model(name, on_note)
        per_model = max(total // len(unique_names), 1)
        prefix = normalize_speaker_name(f"piper-{Path(name).name.removesuffix('.onnx')}")
        if model.config.num_speakers <= 1:
            voices.append(Voice(prefix, per_model, _Speaker(model, None).synthesize))
            continue
        speaker_count = min(model.config.num_speakers, per_model)
        voices += [
            Voice(f"{prefix}-{i:03d}", per_model // speaker_count, _Speaker(model, i).synthesize)
            for i in range(speaker_count)
        ]
    return voices


def _load_model(name: str, on_note: Callable[[str], None]) -> "PiperVoice":
    require_cpp_runtime("onnxruntime")
    try:
        import onnxruntime
        from piper import PiperConfig, PiperVoice
    except ImportError as error:
        raise SaysoError(f"for Piper voices, {get_extra_hint('voices')}") from error
    onnxruntime.disable_telemetry_events()  # Windows ETW builds ignore ORT_DISABLE_TELEMETRY.
    path = Path(name) if name.endswith(".onnx") else _download_model(name, on_note)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Utterances are already synthesised in parallel.
    try:
        config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return PiperVoice(session, config)
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        raise SaysoError(f"{path}: cannot load this Piper voice: {error}") from error


def _download_model(name: str, on_note: Callable[[str], None]) -> Path:
    from huggingface_hub import hf_hub_download

    parts = _NAME.fullmatch(name)
    if not parts:
        raise UsageError(f'"{name}" is neither a Piper voice, as en_US-john-medium, nor an .onnx')
    directory = "{language}/{locale}/{name}/{quality}".format(**parts.groupdict())
    file = f"{directory}/{name}.onnx"
    try:
        hf_hub_download(_REPOSITORY, f"{file}.json")
        on_note(f"{name}: {_read_licence(directory)}")
        return Path(hf_hub_download(_REPOSITORY, file))
    except Exception as error:  # The hub and its HTTP client raise unrelated types.
        raise SaysoError(
            f'cannot download the Piper voice "{name}": check the connection, and the name at '
            f"https://huggingface.co/{_REPOSITORY}"
        ) from error


def _read_licence(directory: str) -> str:
    """Return the licence note. Some voices, and any fine-tuned from them, are research-only."""
    from huggingface_hub import hf_hub_download

    card = f"{directory}/MODEL_CARD"
    url = f"https://huggingface.co/{_REPOSITORY}/blob/main/{card}"
    try:
        text = Path(hf_hub_download(_REPOSITORY, card)).read_text("utf-8", errors="replace")
    except Exception:  # The hub and its HTTP client raise unrelated types.
        text = ""
    licence = re.search(r"(?im)^\W*licen[sc]e:[ \t]*(\S.*)", text)
    if not licence:
        return f"its licence could not be read, and may allow only research. See {url}"
    origin = re.search(r"(?im)^fine-?tuned from .*", text)
    terms = " ".join((f"{licence[1].strip()}; {origin[0]}" if origin else licence[1]).split())
    return f"licence: {terms.rstrip('.')}. See {url}"
