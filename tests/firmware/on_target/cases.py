"""Generates `cases.h`: a model of each method, test audio, and the host's results for it."""

import sys
from dataclasses import replace
from pathlib import Path

import jinja2
import numpy as np

from sayso.engine import HOP_SECONDS, Recognizer, count_work_words, recognize
from sayso.link.emulator import ticks_to_instructions
from sayso.targets.boards import STACK_BYTES
from sayso.toolchain.generate import write_model_sources

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from support.random_models import create_itakura_model, create_tuned_model, make_vowel  # noqa: E402

SQUARE_HALF_PERIODS = (1, 2, 9, 200)


def lower_threshold(model, word):
    """Return `model` with its threshold just under the score of the audio `word`."""
    return replace(model, threshold=recognize(model, word, forced=True).score - 1)


def format_outcome(model, samples):
    """Return the host's results for `samples`, as an initialiser of the C type `outcome`."""
    engine = Recognizer(model)
    commands = engine.push(samples.astype(np.int16)) + engine.finish()

    def format_result(result):
        word = model.words.index(result.word) if result.word else -1
        start, end = round(result.start / HOP_SECONDS), round(result.end / HOP_SECONDS)
        return f"{{{word}, {result.confidence}, {result.score}, {start}u, {end}u, 0u}}"

    last_command = format_result(commands[-1]) if commands else "{0}"
    return f"{{{format_result(engine.best(forced=True))}, {last_command}, {len(commands)}}}"


def write_cases(board, directory):
    word = make_vowel(1)
    time = np.arange(len(word))
    squares = [np.where(time // half % 2, -32768, 32767) for half in SQUARE_HALF_PERIODS]
    models = [
        lower_threshold(model, word) for model in (create_itakura_model(), create_tuned_model())
    ]
    cases = [
        {
            "method": model.method,
            "work_words": count_work_words(model),
            "word": format_outcome(model, word),
            "silence": format_outcome(model, 0 * word),
            "squares": [format_outcome(model, square) for square in squares],
        }
        for model in models
    ]
    header = jinja2.Template((HERE / "cases.h.jinja").read_text()).render(
        cases=cases,
        word_samples=word,
        square_half_periods=SQUARE_HALF_PERIODS,
        stack_bytes=STACK_BYTES,
        ticks=round(10**15 / ticks_to_instructions(board, 10**9)),
    )
    for model in models:
        write_model_sources(model, directory, name=model.method, force=True)
    (directory / "cases.h").write_text(header)
