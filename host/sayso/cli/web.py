"""`sayso web`."""

from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.common import Force, ModelPath, Sensitivity, Wake, open_model, print_stdout


def run_web(
    model: ModelPath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write.")
    ],
    title: Annotated[str, typer.Option(metavar="TEXT", help="The heading.")] = "Voice commands",
    sensitivity: Sensitivity = None,
    wake: Wake = None,
    force: Force = False,
) -> None:
    """Write a page that runs the model in a browser, with no server and no network.

    Visitors can speak to it, teach it a word, and record a corpus for `sayso train`.
    """
    from sayso.web import write_page

    write_page(open_model(model, sensitivity, wake), output, title=title, force=force)
    print_stdout(f"Wrote {output} ({output.stat().st_size / 1000:,.0f} kB). Open it in a browser.")
