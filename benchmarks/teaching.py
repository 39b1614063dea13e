"""The table in docs/teaching.md: `python -m benchmarks.teaching CORPORA`.

Each speaker's first 3 utterances of a keyword are enrolled and the others are tested. A keyword
whose utterances are all rejected at enrollment counts as missed.
"""

import struct
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sayso.audio import RATE, Samples, find_audio
from sayso.corpus import Clip
from sayso.corpus.background import read_background
from sayso.corpus.endpointing import find_keyword
from sayso.engine import recognize
from sayso.engine.teacher import Teacher
from sayso.enrollment.encoder_models import list_encoder_sizes, load_encoder_only_model
from sayso.enrollment.session import Utterances, enroll_corpus, read_utterances
from sayso.evaluation.mixing import add_noise_to_speech
from sayso.evaluation.rooms import measure_false_alarms, measure_recall_by_condition
from sayso.evaluation.streams import QUIET, Sounds, Stream
from sayso.link.emulator import run_until_exit, ticks_to_instructions
from sayso.model import Model
from sayso.toolchain.firmware import App, build
from sayso_codegen.c_text import to_c_array

ENROLLMENT_COUNT = 3


@dataclass(frozen=True)
class StreamingResult:
    recall: float
    false_alarms: int
    hours: float


def enroll_keywords(encoder: Model, utterances: Utterances) -> Model:
    teacher = Teacher(encoder)
    enroll_corpus(teacher, utterances, {})
    return teacher.export_model()


def split_utterances(utterances: Utterances, count: int) -> tuple[Utterances, Utterances]:
    """Return each speaker's first `count` utterances of each keyword, and the remainder."""
    counts: Counter[tuple[str, str | None]] = Counter()
    enrollment_set: list[tuple[Clip, Samples]] = []
    test_set: list[tuple[Clip, Samples]] = []
    for clip, samples in utterances:
        counts[clip.word, clip.speaker] += 1
        (enrollment_set if counts[clip.word, clip.speaker] <= count else test_set).append(
            (clip, samples)
        )
    return enrollment_set, test_set


def group_by_speaker(utterances: Utterances) -> Iterator[Utterances]:
    for speaker in sorted({clip.speaker or "" for clip, _ in utterances}):
        yield [utterance for utterance in utterances if utterance[0].speaker == speaker]


def measure_accuracy(model: Model, utterances: Utterances) -> float:
    return float(np.mean([recognize(model, s, forced=True).word == c.word for c, s in utterances]))


def measure_same_speaker_accuracy(encoder: Model, utterances: Utterances) -> float:
    splits = (
        split_utterances(speaker_utterances, ENROLLMENT_COUNT)
        for speaker_utterances in group_by_speaker(utterances)
    )
    return float(
        np.mean(
            [
                measure_accuracy(enroll_keywords(encoder, enrollment_set), test_set)
                for enrollment_set, test_set in splits
            ]
        )
    )


def measure_unseen_speaker_accuracy(
    encoder: Model, training_set: Utterances, test_set: Utterances
) -> float:
    """Enroll 2 utterances per keyword from each of the first 5 speakers, and test on `test_set`."""
    enrollment_set = [
        utterance
        for speaker_utterances in list(group_by_speaker(training_set))[:5]
        for utterance in split_utterances(speaker_utterances, 2)[0]
    ]
    return measure_accuracy(
        enroll_keywords(encoder, sorted(enrollment_set, key=lambda utterance: utterance[0].word)),
        test_set,
    )


def measure_streaming(
    encoder: Model, utterances: Utterances, speech: Sequence[Samples]
) -> StreamingResult:
    """Enroll every fourth keyword per speaker. Each model gets an equal fraction of `speech`."""
    speakers = list(group_by_speaker(utterances))
    detected_count = command_count = false_alarms = 0
    for index, speaker_utterances in enumerate(speakers):
        keywords = sorted({clip.word for clip, _ in speaker_utterances})[index % 4 :: 4]
        enrollment_set, test_set = split_utterances(
            [utterance for utterance in speaker_utterances if utterance[0].word in keywords],
            ENROLLMENT_COUNT,
        )
        model = enroll_keywords(encoder, enrollment_set)
        clips, audio = zip(*test_set, strict=True)
        detected_count += sum(
            measure_recall_by_condition(model, clips, audio, Sounds(), [QUIET])[0].detected
        )
        command_count += len(test_set)
        streams = [Stream("", [s].copy, (), len(s) / RATE) for s in speech[index :: len(speakers)]]
        false_alarms += measure_false_alarms(model, streams).false_alarms
    return StreamingResult(
        detected_count / command_count, false_alarms, sum(map(len, speech)) / RATE / 3600
    )


def measure_microbit_cost(encoder: Model, utterances: Utterances) -> list[int]:
    """Return the instruction counts of teaching_cost.c for the first speaker's tenth keyword."""
    speaker_utterances = split_utterances(next(group_by_speaker(utterances)), ENROLLMENT_COUNT)[0]
    teacher = Teacher(encoder)
    enroll_corpus(teacher, speaker_utterances[: 9 * ENROLLMENT_COUNT], {})
    audio, end = np.zeros(RATE // 2), 0
    for _, samples in speaker_utterances[9 * ENROLLMENT_COUNT : 10 * ENROLLMENT_COUNT]:
        segment = find_keyword(samples)
        assert segment
        audio = np.concatenate(
            [audio, samples[segment.start : segment.end], np.zeros(3 * RATE // 4)]
        )
        end = len(audio) - 3 * RATE // 4
    audio += np.random.default_rng(0).normal(0, audio.std() / 100, len(audio))
    with tempfile.TemporaryDirectory() as temporary_directory:
        app_directory = Path(temporary_directory, "app")
        app_directory.mkdir()
        (app_directory / "lesson.h").write_text(
            f"#include <stdint.h>\n#define LAST_TAKE_END {end}\n"
            f"static const uint8_t known[] = {{\n{to_c_array(teacher.export_words())}\n}};\n"
            f"static const int16_t audio[] = {{\n"
            f"{to_c_array(audio.astype(np.int16).tolist())}\n}};\n"
        )
        app = App("cost", (app_directory, Path(__file__).with_name("teaching_cost.c")))
        firmware = build(encoder, "microbit", Path(temporary_directory, "build"), app)
        ticks = struct.unpack("<3I", run_until_exit(firmware))
    return [ticks_to_instructions(firmware.board, count) for count in ticks]


def main(
    corpora: Path,
    talk: Annotated[
        Path | None, typer.Option(help="If not CORPORA/background/test/speech.")
    ] = None,
) -> None:
    random = np.random.default_rng(0)
    background = corpora / "background" / "test"
    noise_tracks = read_background(find_audio(background / "noise"), random)
    chunks = read_background(find_audio(talk or background / "speech"), random)
    streams = [add_noise_to_speech(random, chunk, noise_tracks) for chunk in chunks]
    arabic, training_set = (
        read_utterances(corpora / "arabic" / part) for part in ("test", "train")
    )
    digits = [
        utterance
        for part in ("train", "test")
        for utterance in read_utterances(corpora / "digits" / part)
    ]
    for size in list_encoder_sizes():
        encoder = load_encoder_only_model(size)
        result = measure_streaming(encoder, arabic, streams)
        print(
            f"{size}: 40 Arabic words {measure_same_speaker_accuracy(encoder, arabic):.1%}, "
            f"digits {measure_same_speaker_accuracy(encoder, digits):.1%}, "
            f"strangers {measure_unseen_speaker_accuracy(encoder, training_set, arabic):.1%}, "
            f"caught {result.recall:.1%} with "
            f"{result.false_alarms} false alarms in {result.hours:.1f} hours"
        )
    usable, longest, saving = measure_microbit_cost(load_encoder_only_model("medium"), arabic)
    print(f"Instructions: {usable:,} until usable, {longest:,} in one hop, {saving:,} to save")


if __name__ == "__main__":
    typer.run(main)
