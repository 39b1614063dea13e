"""Writing of an evaluation to a report file."""

from pathlib import Path

from sayso.audio import Samples, find_audio, stream_audio
from sayso.base.errors import SaysoError, UsageError
from sayso.base.files import write_file_atomically
from sayso.base.outputs import append_seal, is_sealed
from sayso.base.progress import map_on_all_cores
from sayso.corpus import Corpus, read_clips
from sayso.engine import recognize, spot
from sayso.evaluation import Answer, Continuous, Evaluation, evaluate
from sayso.evaluation.hil.results import HilRun
from sayso.evaluation.report.page import render_page
from sayso.evaluation.report.run import Background, Run, Trial
from sayso.evaluation.rooms import measure_quiet_recall
from sayso.model import Model
from sayso.targets.boards import Board, get_board


def report(
    model: Model,
    corpus: Corpus | Path | str,
    path: Path | str,
    *,
    background: Path | str | None = None,
    board: Board | str | None = None,
    forced: bool = False,
    title: str = "Voice commands",
    force: bool = False,
) -> Evaluation:
    """Evaluate `model` on the host, and write the page to `path`.

    `forced` disables rejection. `force` overwrites a page that the user wrote or edited.
    """
    check_report_path(Path(path), force)
    target_board = None if board is None else get_board(board)
    evaluation = evaluate(model, corpus, forced=forced, background=background, rooms=True)
    write_report(
        model,
        evaluation,
        path,
        background=background,
        board=target_board,
        forced=forced,
        title=title,
        force=force,
    )
    return evaluation


def check_report_path(path: Path, force: bool = False) -> None:
    """Reject a `path` that is not an HTML file or, unless `force`, that the user has edited."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the report must be a file whose name ends in .html")
    if path.is_file() and not force and not is_sealed(path.read_bytes()):
        raise SaysoError(
            f"{path}: the file is not an unmodified Sayso report. Move it, choose another "
            "name, or overwrite it with --force"
        )


def write_report(
    model: Model,
    evaluation: Evaluation,
    path: Path | str,
    *,
    background: Path | str | None = None,
    board: Board | HilRun | None = None,
    forced: bool = False,
    title: str = "Voice commands",
    force: bool = False,
) -> None:
    """Write the page for `evaluation`, which was run with the same `background` and `forced`."""
    check_report_path(Path(path), force)
    if not evaluation.answers:
        raise SaysoError(f"{path}: no clip has a result, so there is nothing to report")
    rate = model.sample_rate

    def build_trial(pair: tuple[Answer, Samples]) -> Trial:
        answer, samples = pair
        rejected = answer.result.word is None
        nearest = recognize(model, samples, forced=True, rate=rate) if rejected else answer.result
        return Trial(answer, samples, nearest)

    clips = [answer.clip for answer in evaluation.answers]
    audio = read_clips(clips, rate)
    trials = map_on_all_cores(build_trial, list(zip(evaluation.answers, audio, strict=True)))
    streaming, background_scores = evaluation.continuous, None
    if background and streaming and streaming.background_seconds:
        background_scores = _score_at_max_sensitivity(model, streaming, Path(background))
    board_run = board if isinstance(board, HilRun) else None
    target_board = board.board if isinstance(board, HilRun) else board
    if not (streaming and streaming.commands):
        streaming = measure_quiet_recall(model, clips, audio)
    run = Run(
        model, tuple(trials), forced, background_scores, board_run, evaluation.rooms, streaming
    )
    page = render_page(run, title, target_board)
    write_file_atomically(Path(path), append_seal(page, "<!-- {} -->"))


def _score_at_max_sensitivity(model: Model, test: Continuous, directory: Path) -> Background:
    detector, rate = model.adjusted(sensitivity=100, wake=""), model.sample_rate
    scores = map_on_all_cores(
        lambda file: [alarm.score for alarm in spot(detector, stream_audio(file, rate), rate)],
        find_audio(directory),
        "Sweeping the threshold",
    )
    return Background(test, tuple(score for file_scores in scores for score in file_scores))
