"""The end-to-end demo: synthesise a corpus, train a model, and test it on an emulated board."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sayso.base.errors import SaysoError
from sayso.base.files import create_file_atomically
from sayso.base.tools import require_training
from sayso.engine import Result, recognize
from sayso.evaluation.hil.harness import run_hil
from sayso.evaluation.hil.results import HilRun
from sayso.link.emulator import require_emulator
from sayso.model.file import save_model
from sayso.recording import synthesize
from sayso.recording.espeak import create_espeak_voices
from sayso.recording.voices import to_utterance
from sayso.targets.boards import get_board
from sayso.toolchain.compilers import find_compiler
from sayso.training import Training, train
from sayso.web import write_page

KEYWORDS = ("lights on", "lights off", "louder", "softer", "stop")
_TEST_VOICES = 6

TIMER_GRAMMAR = """\
language: en
intents:
  setTimer:
    data:
      - sentences:
          - "set [a] timer [for] {minutes} (minute|minutes)"
  cancelTimer:
    data:
      - sentences:
          - "(cancel|stop) [the] timer"
  timeLeft:
    data:
      - sentences:
          - "how long is left"
lists:
  minutes:
    range: {from: 1, to: 99}
"""
SENTENCE = "set a timer for twenty five minutes"


@dataclass(frozen=True, eq=False)
class Demo:
    training: Training
    run: HilRun
    sentence: Result
    """What the timer's grammar made of `SENTENCE`."""


def synthesize_split(
    directory: Path, keywords: Sequence[str], voices: int, test_voices: int
) -> tuple[Path, Path]:
    """Create `train` and `test` in `directory` with disjoint voices; keep existing files."""
    for path in (*directory.glob("train/*/*"), *directory.glob("test/*/*")):
        if path.parent.name not in keywords or not path.name.startswith(("espeak-", ".")):
            raise SaysoError(f"{path}: not a file of the demo; choose another directory")
    directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=directory, prefix=".") as temp_directory:
        synthesis = synthesize(temp_directory, keywords, voices=voices + test_voices)
        for path in synthesis.written:
            part = "test" if path.name.partition("_")[0] in synthesis.speakers[voices:] else "train"
            destination = directory / part / path.relative_to(temp_directory)
            destination.parent.mkdir(parents=True, exist_ok=True)
            if not destination.exists():
                path.rename(destination)
    return directory / "train", directory / "test"


def demo(
    folder: Path | str, board: str = "microbit", tell: Callable[[str], None] = lambda _: None
) -> Demo:
    """Write the corpus, and each model with its page, to `folder`. `tell` gets the progress."""
    target = get_board(board)
    require_training("the demo")
    find_compiler(target)
    require_emulator(target)
    tell(f"1. Synthesising {', '.join(KEYWORDS)} in many voices, into {folder}")
    train_path, test_path = synthesize_split(Path(folder), KEYWORDS, 18, _TEST_VOICES)
    tell(f"2. Training for {target.name}")
    training = train(train_path, board=target)
    save_model(training.model, Path(folder, "demo.sayso"))
    write_page(training.model, Path(folder, "demo.html"), title="Sayso demo")
    tell(training.summary())
    tell(f"3. Building firmware, and playing {_TEST_VOICES} other voices to an emulated board")
    run = run_hil(training.model, test_path, target)
    tell(f'4. Training a kitchen timer from text, and saying "{SENTENCE}"')
    return Demo(training, run, _recognize_sentence(Path(folder)))


def _recognize_sentence(directory: Path) -> Result:
    """Write `timer.sayso` and `timer.html`, and `timer.yaml` unless the user has one there."""
    create_file_atomically(directory / "timer.yaml", TIMER_GRAMMAR.encode())
    model = train(directory / "timer.yaml").model
    save_model(model, directory / "timer.sayso")
    write_page(model, directory / "timer.html", title="Kitchen timer")
    (voice,), random = create_espeak_voices("en-us", 1, 1, seed=0), np.random.default_rng(0)
    samples = to_utterance(voice.synthesize(SENTENCE, random), random, model.sample_rate)
    assert samples is not None
    return recognize(model, samples, rate=model.sample_rate)
