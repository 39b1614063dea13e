"""`sayso adjust`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.common import (
    ForceKeywordLoss,
    ModelPath,
    Sensitivity,
    Wake,
    open_model,
    print_stdout,
)


def run_adjust(
    model: ModelPath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    wake_window: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Command window after the wake word; initially 5."),
    ] = None,
    renew: Annotated[
        bool | None,
        typer.Option("--renew/--no-renew", help="Whether each command opens that window again."),
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="Remove this word. The others keep their numbers."),
    ] = None,
    force: ForceKeywordLoss = False,
) -> None:
    """Write a model with other settings, which every command and firmware then starts from."""
    from sayso.base.files import lock_path
    from sayso.model.file import require_keywords_kept, require_writable, save_model
    from sayso.model.keyword_ids import remove_keyword

    with lock_path(output):  # `model` may be the same file, so it is read under the lock.
        adjusted = open_model(model, sensitivity, wake)
        adjusted = adjusted.adjusted(wake_window=wake_window, renew=renew)
        require_writable(output)
        if not force:
            require_keywords_kept(output, adjusted.known_words)
        for keyword in forget or ():
            adjusted = remove_keyword(adjusted, keyword)
        save_model(adjusted, output)
    print_stdout(f"Wrote {output}")
