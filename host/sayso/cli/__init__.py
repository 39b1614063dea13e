"""The `sayso` command. Each subcommand parses its arguments, calls the API and prints."""

import io
import sys
from importlib.metadata import version as installed_version
from typing import Annotated

import typer

from sayso.base.errors import SaysoError, UsageError
from sayso.base.tools import explain_missing_extra
from sayso.cli import (
    adjust,
    boards,
    build,
    check,
    classify,
    compare,
    demo,
    doctor,
    evaluate,
    export,
    flash,
    generate,
    hil,
    info,
    listen,
    recognize,
    record,
    report,
    serve,
    teach,
    train,
    utterances,
    web,
)
from sayso.cli.common import print_stderr, print_stdout
from sayso.cli.interrupts import handle_interrupts

RECORDINGS = "Get recordings"
MODELS = "Train and evaluate"
BOARDS = "Deploy to a board"
STUDIES = "Research"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("record", rich_help_panel=RECORDINGS)(record.run_record)
app.command("split", rich_help_panel=RECORDINGS)(utterances.run_split)
app.command("synth", rich_help_panel=RECORDINGS)(utterances.run_synth)
app.command("check", rich_help_panel=RECORDINGS)(check.run_check)
app.command("demo", rich_help_panel=MODELS)(demo.run_demo)
app.command("train", cls=train.TrainCommand, rich_help_panel=MODELS)(train.run_train)
app.command("teach", rich_help_panel=MODELS)(teach.run_teach)
app.command("info", rich_help_panel=MODELS)(info.run_info)
app.command("adjust", rich_help_panel=MODELS)(adjust.run_adjust)
app.command("eval", rich_help_panel=MODELS)(evaluate.run_eval)
app.command("recognize", rich_help_panel=MODELS)(recognize.run_recognize)
app.command("spot", rich_help_panel=MODELS)(recognize.run_spot)
app.command("report", rich_help_panel=MODELS)(report.run_report)
app.command("web", rich_help_panel=MODELS)(web.run_web)
app.command("generate", rich_help_panel=BOARDS)(generate.run_generate)
app.command("boards", rich_help_panel=BOARDS)(boards.run_boards)
app.command("build", rich_help_panel=BOARDS)(build.run_build)
app.command("hil", rich_help_panel=BOARDS)(hil.run_hil_command)
app.command("flash", rich_help_panel=BOARDS)(flash.run_flash)
app.command("doctor", rich_help_panel=BOARDS)(doctor.run_doctor)
app.command("listen", rich_help_panel=BOARDS)(listen.run_listen)
app.command("words", rich_help_panel=BOARDS)(teach.run_words)
app.command("export", rich_help_panel=BOARDS)(export.run_export)
app.command("serve", rich_help_panel=BOARDS)(serve.run_serve)
app.command("compare", rich_help_panel=STUDIES)(compare.run_compare)
app.command("classify", rich_help_panel=STUDIES)(classify.run_classify)


def _print_version(requested: bool) -> None:
    if requested:
        print_stdout(f"sayso {installed_version('sayso')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Voice commands for the smallest Arm microcontrollers. Start with `sayso demo`."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The encoding may not be Unicode.
    try:
        with handle_interrupts(), explain_missing_extra():
            app(prog_name="sayso")
    except SaysoError as error:
        print_stderr(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        print_stderr(
            f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}"
        )
        sys.exit(1)
