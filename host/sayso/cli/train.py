"""`sayso train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from sayso.cli.common import (
    Background,
    BoardName,
    Device,
    EncoderSize,
    Json,
    Pack,
    Seed,
    Wake,
    print_json,
    print_stdout,
    select_board,
)
from sayso.cli.utterances import parse_keywords


class TrainCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give `--words` every value up to the next option; otherwise one would be the CORPUS."""
        expanded, is_keyword_list = list[str](), False
        for argument in args:
            if argument.startswith("-"):
                is_keyword_list = argument.partition("=")[0] == "--words"
            elif is_keyword_list and expanded[-1] != "--words":
                expanded.append("--words")
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


def run_train(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    corpus: Annotated[
        Path | None,
        typer.Argument(
            metavar="CORPUS",
            help="A directory per word, a CSV manifest, or another tool's export; or a grammar of "
            "sentences, as a .yaml file.",
        ),
    ] = None,
    words: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD...",
            help='Typed keywords, instead of a CORPUS or beside it: stop go "lights on". '
            'Correct a pronunciation with "WORD=respelling" or "WORD=/IPA/".',
        ),
    ] = None,
    recordings: Annotated[
        Path | None,
        typer.Option(
            metavar="CORPUS", help="Recordings of a grammar's words or sentences, to adapt it to."
        ),
    ] = None,
    language: Annotated[
        str, typer.Option(metavar="CODE", help="The language of --words, such as en, de or tr.")
    ] = "en",
    method: Annotated[
        Literal["auto", "itakura", "tuned"],
        typer.Option(
            case_sensitive=False, help="`auto` is `tuned`. `itakura` is for push-to-talk."
        ),
    ] = "auto",
    size: EncoderSize = None,
    board: BoardName = None,
    device: Device = None,
    pack: Pack = None,
    background: Background = None,
    wake: Wake = None,
    keep_numbers: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL", help="Give each word the number that it has in this earlier model."
        ),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Train a model on recordings, typed keywords or a grammar, within a board's budget."""
    from sayso import training
    from sayso.model.file import load_model, require_writable, save_model

    target = select_board(board, device, pack)
    require_writable(output)
    result = training.train(
        corpus,
        words=parse_keywords(words or [], None),
        recordings=recordings,
        language=language,
        method=method,
        board=target,
        background=background,
        wake=wake,
        size=size,
        seed=seed,
        keep_numbers=load_model(keep_numbers) if keep_numbers else None,
    )
    save_model(result.model, output)
    if json:
        print_json(result.as_json())
    else:
        print_stdout(f"Wrote {output}: {result.summary()}")
