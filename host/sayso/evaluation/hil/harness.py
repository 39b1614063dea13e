"""Evaluation on a board, with each result compared against the host's."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from sayso.base.errors import SaysoError, UsageError
from sayso.base.progress import CORE_COUNT
from sayso.corpus import Clip, Corpus
from sayso.evaluation import Answer, Evaluation
from sayso.evaluation.continuous import score_streams
from sayso.evaluation.hil.results import HilRun, IncompleteRunError
from sayso.evaluation.hil.runner import Connector, Playback, Recording, play_recordings
from sayso.evaluation.running import load_test_set
from sayso.evaluation.streams import (
    Sounds,
    Stream,
    plan_command_streams,
    prepare_utterances,
    read_background_streams,
    select_primary_condition,
)
from sayso.link.connection import connect, connect_emulator
from sayso.link.emulator import require_emulator, ticks_to_instructions
from sayso.model import Model
from sayso.targets.boards import Board, get_board
from sayso.toolchain.firmware import build
from sayso.toolchain.target import get_short_name

MAX_EMULATORS = 64


@dataclass(frozen=True)
class _Plan:
    """The recordings to play: first the clips, then the continuous streams."""

    clips: Sequence[Clip]
    streams: Sequence[Stream]
    recordings: Sequence[Recording]
    notes: tuple[str, ...]


def run_hil(
    model: Model,
    corpus: Corpus | Path | str,
    board: Board | str,
    *,
    port: str | None = None,
    forced: bool = False,
    background: Path | str | None = None,
    emulators: int | None = None,
    seed: int = 0,
) -> HilRun:
    """Stream `corpus` to the board on `port`, or else to `emulators` (default: one per core).

    With `background`, also run the continuous test of `evaluate`. If the board fails after some
    results, raise an `IncompleteRunError` that holds them.
    """
    board = get_board(board)
    if emulators is not None and (port is not None or not 1 <= emulators <= MAX_EMULATORS):
        raise UsageError(f"--emulators must be from 1 to {MAX_EMULATORS} and excludes --port")
    if port is None:
        require_emulator(board)
    plan = _build_plan(model, corpus, forced, background, seed)
    notes = list(plan.notes)

    with tempfile.TemporaryDirectory(prefix="sayso-") as build_directory:
        firmware = None
        connectors: list[Connector]
        if port is None:
            firmware = build(model, board, build_directory)
            emulator_count = min(emulators or CORE_COUNT, MAX_EMULATORS, len(plan.recordings))
            connectors = [partial(connect_emulator, model, firmware)] * emulator_count
        else:
            connectors = [partial(connect, model, board, port)]
            try:
                firmware = build(model, board, build_directory)
            except SaysoError as error:  # The host may have no compiler.
                notes.append(f"Flash and RAM were not measured: {error}")
        playback = play_recordings(plan.recordings, connectors)

    if playback.failure and not playback.comparisons:
        raise playback.failure
    if (reported_name := playback.board_infos[0].board) != get_short_name(board):
        notes.append(
            f"The board reports the name {reported_name!r}; the sizes are for {board.name}."
        )
    comparisons = [comparison for _, comparison in sorted(playback.comparisons.items())]
    seconds = max(sum(c.board.sample_count for c in comparisons), 1) / model.sample_rate
    ticks = sum(comparison.board.ticks for comparison in comparisons)
    is_emulated = port is None and not board.is_native
    run = HilRun(
        board=board,
        port=port,
        evaluation=_score_playback(model, plan, playback, notes),
        recordings=len(comparisons),
        planned_recordings=len(plan.recordings),
        mismatched=tuple(comparison for comparison in comparisons if not comparison.agrees),
        flash_bytes=firmware.flash_bytes if firmware else None,
        ram_bytes=firmware.ram_bytes if firmware else None,
        stack_peak_bytes=max(info.stack_peak_bytes for info in playback.board_infos) or None,
        instructions_per_second=round(ticks_to_instructions(board, ticks) / seconds)
        if is_emulated
        else None,
        load=None if port is None else ticks / playback.board_infos[0].tick_hz / seconds,
        retries=sum(client.link.retry_count for client in playback.clients),
        restarts=sum(client.restart_count for client in playback.clients),
    )
    if playback.failure:
        reason = str(playback.failure) or "interrupted"
        raise IncompleteRunError(reason, run) from playback.failure
    return run


def _build_plan(
    model: Model,
    corpus: Corpus | Path | str,
    forced: bool,
    background: Path | str | None,
    seed: int,
) -> _Plan:
    clips, audio, notes = load_test_set(model, corpus)
    streams: list[Stream] = []
    if background is not None:
        rate, condition = model.sample_rate, select_primary_condition(model, clips)
        _, streams = read_background_streams(Path(background), np.random.default_rng(seed), rate)
        utterances = prepare_utterances(model, clips, audio, seed, rate)
        builders = plan_command_streams(model, utterances, condition, Sounds(), seed, rate)
        streams += [build_stream() for build_stream in builders]
    recordings = [
        Recording(str(clip.path), partial(list, [samples]), forced)
        for clip, samples in zip(clips, audio, strict=True)
    ]
    recordings += [Recording(stream.name, stream.blocks) for stream in streams]
    return _Plan(clips, streams, recordings, notes)


def _score_playback(
    model: Model, plan: _Plan, playback: Playback, notes: Sequence[str]
) -> Evaluation:
    board_results = {index: comparison.board for index, comparison in playback.comparisons.items()}
    answers = tuple(
        Answer(clip, board_results[index].best, clip.word in model.known_words)
        for index, clip in enumerate(plan.clips)
        if index in board_results
    )
    played_streams = {
        i: stream for i, stream in enumerate(plan.streams, len(plan.clips)) if i in board_results
    }
    detections = [board_results[index].commands for index in played_streams]
    continuous = (
        score_streams(model, list(played_streams.values()), detections) if played_streams else None
    )
    return Evaluation(answers, continuous, tuple(notes))
