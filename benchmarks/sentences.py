"""The tables of docs/sentences.md: accuracy, rejection, latency and cost of sentence grammars.

    python -m benchmarks.sentences CORPORA CALLS [--board NAME] [--only SECTION...]

CORPORA has `orders` (recordings, slots.json and coffee.yaml), `digits/test` and
`background/test/noise`. CALLS is the Harper Valley corpus, as for `benchmarks.new_user`.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from benchmarks.new_user import Call, load_calls
from benchmarks.sentence_sets import (
    Sentence,
    add_noise,
    join_digits,
    load_orders,
    synthesize_timers,
)
from sayso.audio import RATE, WIDE_RATE, Samples, downsample_audio, write_wav
from sayso.base.progress import map_on_all_cores
from sayso.corpus import Clip, Corpus
from sayso.corpus.endpointing import find_sounds
from sayso.demo import TIMER_GRAMMAR
from sayso.engine import HOP_SECONDS, Recognizer, Result, count_hop_samples, spot
from sayso.engine.binding import lib
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.evaluation.hil.harness import run_hil
from sayso.model import Model
from sayso.training import train

_DIGIT_GRAMMAR = """\
language: en
intents:
  code:
    data:
      - sentences: ["{0..9:a} {0..9:b} {0..9:c} {0..9:d}"]
"""
_SECTIONS = ("orders", "numbers", "rejection", "latency", "cost")
_MIN_TURN_WORDS, _MAX_TURN_WORDS, _MAX_TURNS = 2, 14, 1000
_COST_ORDERS = 4

Row = tuple[str, str]


def detect_commands(model: Model, samples: Samples) -> list[Result]:
    return list(
        spot(model, [downsample_audio(samples, WIDE_RATE, model.sample_rate)], model.sample_rate)
    )


def score_sentences(model: Model, sentences: Sequence[Sentence]) -> str:
    """Return the fractions that are right, and that are accepted with a wrong meaning."""
    detections = map_on_all_cores(lambda item: detect_commands(model, item.samples), sentences)
    right = [
        [r.slots for r in results] == [item.slots]
        for item, results in zip(sentences, detections, strict=True)
    ]
    wrong = [
        bool(results) and not is_right for results, is_right in zip(detections, right, strict=True)
    ]
    return f"{np.mean(right):.1%} right, {np.mean(wrong):.1%} wrong"


def trim_silence(samples: Samples) -> Samples:
    sounds = [s for s in find_sounds([downsample_audio(samples, WIDE_RATE)]) if s.prominent]
    return samples[sounds[0].to_rate(WIDE_RATE).start : sounds[-1].to_rate(WIDE_RATE).end]


@dataclass(frozen=True)
class Benchmark:
    corpora: Path
    calls_directory: Path
    call_prefixes: str
    board: str | None
    scratch: Path

    def train_text(self, grammar: str) -> Model:
        (self.scratch / "grammar.yaml").write_text(grammar, "utf-8")
        return train(self.scratch / "grammar.yaml", board=self.board).model

    @cached_property
    def coffee(self) -> Model:
        return train(self.corpora / "orders" / "coffee.yaml", board=self.board).model

    @cached_property
    def timer(self) -> Model:
        return self.train_text(TIMER_GRAMMAR)

    @cached_property
    def orders(self) -> list[Sentence]:
        return load_orders(self.corpora / "orders")

    def measure_orders(self) -> Iterator[Row]:
        noise = self.corpora / "background" / "test" / "noise" / "doing_the_dishes.ogg"
        for snr in None, 15, 6:
            orders = self.orders if snr is None else add_noise(self.orders, noise, snr)
            for name, half in ("development", orders[::2]), ("test", orders[1::2]):
                condition = "quiet" if snr is None else f"{snr} dB"
                yield f"Orders, {condition}, {name} half", score_sentences(self.coffee, half)

    def measure_numbers(self) -> Iterator[Row]:
        timers = synthesize_timers(user_cache_path("sayso") / "timers")
        yield "Timer, 1 to 99", score_sentences(self.timer, timers)
        digits = join_digits(self.corpora / "digits" / "test")
        yield "Four digits", score_sentences(self.train_text(_DIGIT_GRAMMAR), digits)

    def measure_rejection(self) -> Iterator[Row]:
        models = {"coffee": self.coffee, "timer": self.timer}
        rates = [model.sample_rate for model in models.values()]
        calls = load_calls(self.calls_directory, self.call_prefixes, rates)
        hours = sum(call.speech_seconds for call in calls) / 3600
        for name, model in models.items():
            turns = [turn for call in calls for turn in list_turns(call, model.sample_rate)][
                :_MAX_TURNS
            ]
            accepted = map_on_all_cores(partial(is_accepted_in_window, model), turns)
            yield f"Unrelated sentences accepted in a window, {name}", f"{np.mean(accepted):.1%}"
            count = sum(map_on_all_cores(partial(count_commands, model), calls))
            yield (
                f"False accepts an hour, {name}",
                f"{count / hours:.1f} ({count} in {hours:.1f} h)",
            )

    def measure_latency(self) -> Iterator[Row]:
        for name, is_closed in ("nothing can follow", True), ("more could follow", False):
            orders = [
                o
                for o in self.orders
                if (o.slots.keys() >= {"milkAmount", "sugarAmount"}) == is_closed
            ]
            delays = [d for order in orders if (d := measure_delay(self.coffee, order)) is not None]
            median, high = np.percentile(delays, [50, 90])
            yield f"Latency, {name}", f"median {median:.2f} s, 90% within {high:.2f} s"

    def measure_cost(self) -> Iterator[Row]:
        """Compare a Cortex-M0's firmware with and without the grammar, on unbroken speech."""
        path = self.scratch / "orders.wav"
        speech = [trim_silence(order.samples) for order in self.orders[:_COST_ORDERS]]
        write_wav(path, np.concatenate(speech), WIDE_RATE)
        coffee = train(self.corpora / "orders" / "coffee.yaml", size="medium").model
        runs = [
            run_hil(model, Corpus((Clip(path, "order", None),)), "microbit")
            for model in (coffee, load_encoder_only_model("medium"))
        ]
        for name in "flash_bytes", "ram_bytes", "instructions_per_second":
            yield f"Coffee grammar, {name}", f"{getattr(runs[0], name) - getattr(runs[1], name):,}"


def list_turns(call: Call, rate: int) -> list[Samples]:
    """Return the turns of `call` that are as long as a command, each with the pause after it."""
    bounds = pairwise(round(seconds * rate) for seconds in (0, *call.end_times))
    return [
        call.samples[rate][max(start - rate // 2, 0) : end]
        for (start, end), text in zip(bounds, call.transcripts, strict=True)
        if _MIN_TURN_WORDS <= len(text.split()) <= _MAX_TURN_WORDS
    ]


def count_commands(model: Model, call: Call) -> int:
    return len(list(spot(model, [call.samples[model.sample_rate]], model.sample_rate)))


def is_accepted_in_window(model: Model, samples: Samples) -> bool:
    recognizer = Recognizer(model, model.sample_rate)
    lib.sayso_open_window(recognizer.engine)
    return any(result.word for result in recognizer.push(samples) + recognizer.finish())


def measure_delay(model: Model, order: Sentence) -> float | None:
    """Return the seconds from the end of the speech to its report, or None if that is wrong."""
    sounds = [s for s in find_sounds([downsample_audio(order.samples, WIDE_RATE)]) if s.prominent]
    padded = np.pad(order.samples, (0, 2 * WIDE_RATE))
    samples = downsample_audio(padded, WIDE_RATE, model.sample_rate)
    recognizer, hop = Recognizer(model, model.sample_rate), count_hop_samples(model.sample_rate)
    for index in range(len(samples) // hop):
        for result in recognizer.push(samples[index * hop :][:hop]):
            delay = (index + 1) * HOP_SECONDS - sounds[-1].end / RATE
            return delay if result.slots == order.slots else None
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("calls_directory", type=Path, metavar="CALLS")
    parser.add_argument("--calls", default="012", help="first characters of the call IDs")
    parser.add_argument("--board", help="the board to train for")
    parser.add_argument("--only", nargs="+", choices=_SECTIONS, default=_SECTIONS)
    options = parser.parse_args()
    print("| Test | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(
            options.corpora, options.calls_directory, options.calls, options.board, Path(scratch)
        )
        for section in options.only:
            for name, result in getattr(benchmark, f"measure_{section}")():
                print(f"| {name} | {result} |", flush=True)


if __name__ == "__main__":
    main()
