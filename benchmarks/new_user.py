"""Streaming recall on unseen speakers, and false accepts in conversation, for each model.

    python -m benchmarks.new_user TEST_CORPUS CALLS MODEL... [--sensitivity N ...]

CALLS is the Harper Valley corpus in its publisher's layout. The calls whose IDs start with 0, 1 or
2 are the test set; those that start with 3 are the development set.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soxr

from sayso.audio import RATE, Samples, stream_audio
from sayso.base.progress import map_on_all_cores
from sayso.corpus import Clip, read_clips, read_corpus
from sayso.engine import spot
from sayso.evaluation.continuous import match_commands
from sayso.evaluation.scores import match_model_spelling
from sayso.evaluation.streams import QUIET, Sounds, Stream, plan_command_streams, prepare_utterances
from sayso.model import Model
from sayso.model.file import load_model

ALONE = replace(QUIET, pause_seconds=(2.1, 2.4))
"""No utterance is then part of the context of the next."""

_TRANSCRIPT_MARK = re.compile(r"[\[<]")
_PAUSE_SAMPLES, _NOISE_FLOOR = RATE, 8
"""A pause follows each turn, so a short turn is an isolated word. It does not count as time."""


@dataclass(frozen=True)
class Call:
    """A call's concatenated segments, with the end time in seconds and the text of each."""

    samples: dict[int, Samples]
    """The audio at each sample rate."""
    end_times: list[float]
    transcripts: list[str]

    @property
    def speech_seconds(self) -> float:
        return self.end_times[-1] - len(self.end_times) * _PAUSE_SAMPLES / RATE

    def contains_keyword(self, keyword: str, start: float, end: float) -> bool:
        """Return whether a segment that overlaps `start` to `end` has `keyword` in its text."""
        first, last = np.searchsorted(self.end_times, [start, end])
        texts = self.transcripts[first : last + 1]
        return any(f" {keyword.lower()} " in f" {text} " for text in texts)


def load_calls(directory: Path, prefixes: str, rates: Iterable[int]) -> list[Call]:
    """Load the calls whose ID starts with a character of `prefixes`, at each of `rates`."""
    paths = sorted(directory.glob(f"data/transcript/[{prefixes}]*.json"))
    if not paths:
        raise SystemExit(f"{directory}: no data/transcript/ID.json matches --calls {prefixes}")
    unique_rates = set(rates)

    def load_call(path: Path) -> Call:
        channels = {
            audio.parent.name: np.concatenate(list(stream_audio(audio, RATE)))
            for audio in directory.glob(f"data/audio/*/{path.stem}.wav")
        }
        segments, transcripts = [], []
        for segment in sorted(json.loads(path.read_bytes()), key=lambda s: s["start_ms"]):
            if not _TRANSCRIPT_MARK.search(text := segment["human_transcript"]):
                samples = channels[segment["speaker_role"]][segment["offset_ms"] * RATE // 1000 :]
                speech = samples[: segment["duration_ms"] * RATE // 1000]
                segments.append(np.pad(speech, (0, _PAUSE_SAMPLES)))
                transcripts.append(text.lower())
        joined = np.concatenate([np.zeros(0, np.int16), *segments])
        noise = np.random.default_rng(0).normal(0, _NOISE_FLOOR, len(joined))
        joined = (joined + noise).clip(-32768, 32767).astype(np.int16)
        return Call(
            {r: joined if r == RATE else soxr.resample(joined, RATE, r) for r in unique_rates},
            (np.cumsum([len(samples) for samples in segments]) / RATE).tolist(),
            transcripts,
        )

    return [call for call in map_on_all_cores(load_call, paths) if call.transcripts]


def select_clips(model: Model, clips: Iterable[Clip], per_keyword: int | None) -> list[Clip]:
    """Return at most `per_keyword` clips of each model keyword, round-robin over speakers."""
    counts: Counter[tuple[str, str | None]] = Counter()
    ranked: dict[str, list[tuple[int, float, Clip]]] = {word: [] for word in model.known_words}
    random = np.random.default_rng(0)
    for clip in match_model_spelling(model, clips):
        if clip.word in ranked:
            counts[clip.word, clip.speaker] += 1
            ranked[clip.word].append((counts[clip.word, clip.speaker], random.random(), clip))
    return [clip for rows in ranked.values() for *_, clip in sorted(rows)[:per_keyword]]


def build_quiet_streams(model: Model, clips: Sequence[Clip]) -> list[Stream]:
    rate = model.sample_rate
    utterances = prepare_utterances(model, clips, read_clips(clips, rate), 0, rate)
    builders = plan_command_streams(model, utterances, ALONE, Sounds(), 0, rate)
    return list(map_on_all_cores(lambda build: build(), builders))


def measure_recall(model: Model, streams: Sequence[Stream]) -> tuple[float, float]:
    """Return the fractions of commands that are detected, and reported as another keyword."""

    def score_stream(stream: Stream) -> list[tuple[bool, bool]]:
        detections = list(spot(model, stream.blocks(), model.sample_rate))
        matches = match_commands(stream.commands, detections)
        ends = [*(command.start for command in stream.commands[1:]), np.inf]
        return [
            (
                match is not None,
                any(d.word not in c.keywords and c.start < d.end <= end for d in detections),
            )
            for c, match, end in zip(stream.commands, matches, ends, strict=True)
        ]

    recall, substitution_rate = np.concatenate(map_on_all_cores(score_stream, streams)).mean(axis=0)
    return float(recall), float(substitution_rate)


def measure_false_accepts(model: Model, calls: Sequence[Call]) -> float:
    """Return the detections per hour of `calls`, except those of keywords that were spoken."""

    def count_false_accepts(call: Call) -> int:
        detections = spot(model, [call.samples[model.sample_rate]], model.sample_rate)
        return sum(not call.contains_keyword(d.word or "", d.start, d.end) for d in detections)

    seconds = sum(call.speech_seconds for call in calls)
    return 3600 * sum(map_on_all_cores(count_false_accepts, calls)) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="TEST_CORPUS")
    parser.add_argument("calls_directory", type=Path, metavar="CALLS")
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    parser.add_argument("--calls", default="012", help="first characters of the call IDs")
    parser.add_argument("--sensitivity", type=int, nargs="+", action="extend", metavar="N")
    parser.add_argument("--per-keyword", type=int, metavar="N", help="maximum utterance count")
    arguments = parser.parse_args()

    models = [load_model(path).adjusted(wake="") for path in arguments.models]
    corpus = read_corpus(arguments.corpus, "test")
    calls = load_calls(arguments.calls_directory, arguments.calls, [m.sample_rate for m in models])
    print(f"{sum(call.speech_seconds for call in calls) / 3600:.2f} h in {len(calls)} calls\n")
    print("| Model | Utterances | Sensitivity | Recall | Another keyword | False accepts an hour |")
    print("|---|---|---|---|---|---|")
    cache: dict[tuple[int, frozenset[str]], tuple[int, list[Stream]]] = {}
    for path, model in zip(arguments.models, models, strict=True):
        if (key := (model.sample_rate, frozenset(model.known_words))) not in cache:
            if not (clips := select_clips(model, corpus.clips, arguments.per_keyword)):
                raise SystemExit(f"{arguments.corpus}: no utterance of a keyword of {path}")
            cache[key] = len(clips), build_quiet_streams(model, clips)
        clip_count, streams = cache[key]
        for sensitivity in arguments.sensitivity or [model.sensitivity]:
            detector = model.adjusted(sensitivity=sensitivity)
            recall, substitution_rate = measure_recall(detector, streams)
            print(
                f"| {path} | {clip_count} | {sensitivity} | {recall:.1%} | {substitution_rate:.1%} "
                f"| {measure_false_accepts(detector, calls):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
