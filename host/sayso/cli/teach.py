"""`sayso teach` and `sayso words`."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.base.errors import SaysoError, UsageError
from sayso.cli.common import (
    BoardName,
    Device,
    EncoderSize,
    ForceKeywordLoss,
    Json,
    Pack,
    format_table,
    print_json,
    print_stderr,
    print_stdout,
    select_board,
)

if TYPE_CHECKING:
    from sayso.enrollment.board import EnrollmentClient
    from sayso.enrollment.session import EnrollmentSummary
    from sayso.model import Model
    from sayso.targets.boards import Board

_MAX_REJECTIONS_SHOWN = 10
_PORT = typer.Option(metavar="URL", help="The serial port of a board flashed with `--app teach`.")
Baud = Annotated[
    int | None, typer.Option(min=1, help="The port's baud rate, if not --board's or the Pico's.")
]


def run_teach(
    corpus: Annotated[
        Path | None, typer.Argument(metavar="[CORPUS]", help="Three or more takes of each word.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="MODEL", help="The model file to write."),
    ] = None,
    base: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Add the words to this model, trained or taught."),
    ] = None,
    size: EncoderSize = None,
    legacy_encoder: Annotated[
        bool,
        typer.Option(
            "--legacy-encoder",
            help="Use an earlier release's encoder, to load words saved with it.",
        ),
    ] = False,
    board: BoardName = None,
    device: Device = None,
    pack: Pack = None,
    port: Annotated[str | None, _PORT] = None,
    baud: Baud = None,
    word: Annotated[
        list[str] | None,
        typer.Option(
            "--word", metavar="WORD", help="Prompt for this through the board's microphone."
        ),
    ] = None,
    takes: Annotated[int, typer.Option(min=1, max=255, help="Takes of each `--word`.")] = 3,
    force: ForceKeywordLoss = False,
    json: Json = False,
) -> None:
    """Learn words from a few takes in a moment, with no training, as a device does.

    With no corpus the model has no words yet, for a device to learn its own. With `--port` the
    board learns and keeps them; `-o` then writes all of its words and the `--base` that it holds.
    """
    from sayso.base.files import lock_path
    from sayso.engine.teacher import Teacher
    from sayso.enrollment.session import EnrollmentSummary, read_utterances, teach
    from sayso.model.file import load_model, require_writable, save_model

    if port is None and (word or output is None):
        raise UsageError("--word requires --port" if word else "give -o MODEL, or a board's --port")
    if port is not None and (size or bool(output) != bool(base) or not (corpus or word or output)):
        raise UsageError("with --port, give a corpus, --word, or both -o and --base; and no --size")
    # `base` may be the output file, so it is read under the lock.
    with lock_path(output) if output else nullcontext():
        target, base_model = select_board(board, device, pack), load_model(base) if base else None
        if output:
            require_writable(output)
        if port is None:
            result = teach(
                corpus, base=base_model, board=target, size=size, legacy_encoder=legacy_encoder
            )
            model, enrollment = result.model, result.lessons
        else:
            from sayso.enrollment.board import teaching_board

            utterances = read_utterances(corpus) if corpus else []
            teacher = base_model and Teacher(base_model)
            with teaching_board(port, _get_baud(baud, target)) as client:
                enrollment = (
                    client.enroll_utterances(utterances) if utterances else EnrollmentSummary()
                )
                enrollment.require_all_keywords()
                for keyword in word or ():
                    _prompt_for_keyword(client, keyword, takes)
                if teacher:
                    teacher.import_words(client.export_words())
                    model = teacher.export_model()
        _print_warnings(enrollment)
        if output:
            if not force:
                _require_replaceable(output, model)
            save_model(model, output)
    enrolled = [*enrollment.words, *(word or ())]
    if json:
        print_json(
            enrollment.as_json() | {"taught": enrolled} | ({"words": model.words} if output else {})
        )
    else:
        destination = f"Wrote {output}" if output else "The board has kept them"
        print_stdout(f"Taught {len(enrolled)} word{'s' * (len(enrolled) != 1)}. {destination}.")


def _require_replaceable(output: Path, model: "Model") -> None:
    """Raise SaysoError if writing `model` would discard keywords or training in `output`."""
    from sayso.enrollment.encoder_models import has_bundled_encoder
    from sayso.model.file import require_keywords_kept

    existing = require_keywords_kept(output, model.known_words)
    if existing and existing.teachable != model.teachable and not has_bundled_encoder(existing):
        raise SaysoError(
            f"{output}: not written, since it would lose its trained keywords. Give another path, "
            "add to it with --base, or replace it with --force"
        )


def _get_baud(baud: int | None, board: "Board | None") -> int:
    from sayso.link.listening.client import BAUD

    return baud or (board.baud if board else BAUD)


def _prompt_for_keyword(board: "EnrollmentClient", keyword: str, count: int) -> None:
    from sayso.enrollment.session import describe_rejection

    print_stderr(f'Say "{keyword}" {count} time{"s" * (count > 1)}, with a pause after each.')
    for result in board.enroll_from_microphone(keyword, count):
        if result.status != "accepted":
            print_stderr(f"Once more: that was {describe_rejection(board, result)}.")
        else:
            print_stderr(
                f"Good. {result.remaining_utterances} more."
                if result.remaining_utterances
                else "Learnt."
            )


def _print_warnings(enrollment: "EnrollmentSummary") -> None:
    for rejection in enrollment.rejections[:_MAX_REJECTIONS_SHOWN]:
        print_stderr(f"Left out {rejection}")
    if omitted := enrollment.rejections[_MAX_REJECTIONS_SHOWN:]:
        print_stderr(f"And {len(omitted):,} more, which --json lists.")
    for keyword, reason in enrollment.lookalikes.items():
        print_stderr(f'"{keyword}" is {reason}, and the two may be confused.')


def run_words(
    port: Annotated[str, _PORT],
    board: BoardName = None,
    baud: Baud = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="First copy the words to this file.")
    ] = None,
    load: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Give the board these words, if it has none."),
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Forget this word.")
    ] = None,
    forget_all: Annotated[
        bool, typer.Option("--forget-all", help="Forget all; with --load, replace them.")
    ] = False,
    force: ForceKeywordLoss = False,
    json: Json = False,
) -> None:
    """List the words that a board was taught, forget some, or copy them between boards."""
    from sayso.enrollment.board import find_keyword_ids, teaching_board
    from sayso.model.enrolled import load_enrolled_keywords, save_enrolled_keywords

    loaded = load_enrolled_keywords(load) if load else None
    with teaching_board(port, _get_baud(baud, select_board(board, None, None))) as client:
        if forget:  # An unknown keyword must fail before any change to the board.
            if loaded:
                find_keyword_ids(client.parse_keywords(loaded), forget)
            else:
                find_keyword_ids(client.words(), forget)
        if save:
            save_enrolled_keywords(client.export_words(), save, force=force)
        if client.store_warning and not (loaded or forget_all):
            print_stderr(client.store_warning)
        if loaded:
            if not forget_all and client.words():
                raise UsageError("the board already has words; --forget-all replaces them")
            client.import_words(loaded)
        elif forget_all:
            client.forget(None)
        if forget and (loaded or not forget_all):
            client.delete_keywords(forget)
        # Keywords of another encoder can be saved, but have no IDs on this board.
        keywords = [] if save and not client.is_store_loaded else client.words()
    if json:
        print_json([asdict(entry) for entry in keywords])
    else:
        rows = [[k.word, str(k.number), str(k.takes), str(k.templates)] for k in keywords]
        table = format_table([["Word", "Number", "Takes", "Templates"], *rows], 1)
        print_stdout("\n".join(table) if rows else "The board has no taught words.")
