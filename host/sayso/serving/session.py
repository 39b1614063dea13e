"""The replies to one Wyoming client's events."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import soxr
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event
from wyoming.info import Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from sayso.audio.samples import Signal, to_samples
from sayso.base.errors import UsageError
from sayso.base.limits import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from sayso.engine import Recognizer, Result
from sayso.model import Model
from sayso.model.definition import match_keyword


class _ChunkFields(msgspec.Struct):
    rate: Annotated[int, msgspec.Meta(ge=MIN_SAMPLE_RATE, le=MAX_SAMPLE_RATE)]
    width: Literal[2, 4]
    channels: Literal[1, 2]
    timestamp: int | None = None


class _DetectFields(msgspec.Struct):
    names: list[str] | None = None
    context: dict[str, Any] | None = None


class _AudioStream:
    """An engine and the resampler that `sayso spot` would use, for audio at `rate` Hz."""

    def __init__(self, model: Model, rate: int) -> None:
        self.rate = rate
        self.sample_count = 0
        self._recognizer = Recognizer(model, model.sample_rate)
        needs_resampling = rate != model.sample_rate
        self._resampler = needs_resampling and soxr.ResampleStream(rate, model.sample_rate, 1)

    def push(self, chunk: AudioChunk) -> list[Result]:
        if chunk.rate != self.rate:
            raise UsageError(f"the rate changed from {self.rate} to {chunk.rate} Hz in a stream")
        if len(chunk.audio) % (chunk.width * chunk.channels):
            raise UsageError(f"a payload of {len(chunk.audio)} bytes ends inside a sample")
        self.sample_count += chunk.samples
        frames = np.frombuffer(chunk.audio, f"<i{chunk.width}").reshape(-1, chunk.channels)
        signal = frames.mean(axis=1) / 2 ** (8 * chunk.width - 1)
        return self._process_signal(signal.astype(np.float32), is_last=False)

    def finish(self) -> list[Result]:
        return (
            self._process_signal(np.zeros(0, np.float32), is_last=True) + self._recognizer.finish()
        )

    def _process_signal(self, signal: Signal, is_last: bool) -> list[Result]:
        if self._resampler:
            signal = self._resampler.resample_chunk(signal, last=is_last)
        return self._recognizer.push(to_samples(signal))


class Session:
    """The state of one connection. An invalid event raises UsageError or a ValidationError."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._names = set(model.known_words)
        self._context: dict[str, Any] | None = None
        self._stream: _AudioStream | None = None
        self._timestamp = 0
        self._has_detection = False

    def handle_event(self, event: Event) -> list[Event]:
        """Return the replies to `event`. The protocol requires that other types are ignored."""
        if AudioChunk.is_type(event.type):
            return self._process_chunk(event)
        if AudioStop.is_type(event.type):
            return self._finish_stream()
        if Describe.is_type(event.type):
            return [_build_info(self._model).event()]
        if Ping.is_type(event.type):
            return [Pong(Ping.from_event(event).text).event()]
        if Detect.is_type(event.type):
            fields, known = msgspec.convert(event.data, _DetectFields), self._model.known_words
            self._names = {match_keyword(known, name) for name in set(fields.names or known)}
            self._context = fields.context
        elif AudioStart.is_type(event.type):
            self._stream, self._has_detection = None, False
        return []

    def _process_chunk(self, event: Event) -> list[Event]:
        fields = msgspec.convert(event.data, _ChunkFields)
        stream = self._stream = self._stream or _AudioStream(self._model, fields.rate)
        elapsed_ms = 1000 * stream.sample_count // stream.rate
        self._timestamp = elapsed_ms if fields.timestamp is None else fields.timestamp
        return self._to_events(stream.push(AudioChunk.from_event(event)))

    def _finish_stream(self) -> list[Event]:
        events = self._to_events(self._stream.finish() if self._stream else [])
        if not self._has_detection:
            events.append(NotDetected(self._context).event())
        self._stream, self._has_detection = None, False
        return events

    def _to_events(self, results: list[Result]) -> list[Event]:
        """Return a detection for each requested command, with the keys of `spot --json` added."""
        events = []
        for result in results:
            if result.word in self._names:
                event = Detection(result.word, self._timestamp, context=self._context).event()
                events.append(Event(event.type, event.data | asdict(result)))
                self._has_detection = True
        return events


def _build_info(model: Model) -> Info:
    attribution, release = Attribution("Sayso", ""), version("sayso")
    models = [
        WakeModel(name, attribution, True, name, f"{model.id:08X}", languages=[], phrase=name)
        for name in model.known_words
    ]
    return Info(wake=[WakeProgram("sayso", attribution, True, "Sayso", release, models)])
