"""`sayso info`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.base.errors import SaysoError
from sayso.cli.common import (
    BoardName,
    Device,
    Json,
    ModelPath,
    Pack,
    format_table,
    open_model,
    print_json,
    print_stdout,
    select_board,
)

_KEYWORD_COLUMNS = ("number", "templates", "sensitivity", "threshold", "handicap", "talk_penalty")


def run_info(
    model: ModelPath,
    other_models: Annotated[
        list[Path] | None,
        typer.Option(
            "--with",
            metavar="MODEL",
            help="Add the cost of another model in the same firmware; may be repeated.",
        ),
    ] = None,
    board: BoardName = None,
    device: Device = None,
    pack: Pack = None,
    json: Json = False,
) -> None:
    """Show a model's words, thresholds and size, its cost on each board, and what to expect of it.

    A word is reported if its score reaches its threshold. Its handicap is taken off that score
    first, and its talk penalty too if talk runs right up to it. A word that stands alone in
    noise is spared some of the handicap.

    With `--board` or `--device`, it shows only that chip, and fails unless the models fit it.
    """
    from sayso.model.file import read_format_version
    from sayso.targets.cost_model import describe_costs
    from sayso.targets.description import describe

    chip = select_board(board, device, pack)
    models = [open_model(path) for path in (model, *(other_models or ()))]
    info: dict[str, Any] = describe(models[0]) | {"format": read_format_version(model)}
    info["boards"] = describe_costs(models, chip)
    if json:
        print_json(info)
    else:
        tables = _format_summary(info), _format_keywords(info), _format_boards(info)
        print_stdout("\n\n".join("\n".join(table) for table in tables))
    if chip and (problems := info["boards"][chip.name]["problems"]):
        raise SaysoError(f"the firmware does not fit: {'; '.join(problems)}")


def _format_summary(info: dict[str, Any]) -> list[str]:
    encoder = (
        f"an encoder of {info['encoder_weights']:,} weights" + ", staggered" * info["staggered"]
    )
    renewed = ", renewed by each command" * info["renew"]
    wake = f'"{info["wake"]}", for {info["wake_window"]:g} s{renewed}'
    accuracy, rate = info["expected_accuracy"], info["false_alarms_per_hour"]
    speakers = "new voices" if info["new_voices"] else "the voices that it was trained on"
    rows = {
        "Model": f"{info['id']}, in format {info['format']}",
        "Method": info["method"] + f", with {encoder}" * bool(info["encoder_weights"]),
        "Audio": f"{info['sample_rate'] // 1000} kHz",
        "Size": f"{info['data_bytes']:,} bytes of data, {info['work_bytes']:,} of working memory",
        "Teachable": "yes" if info["teachable"] else "no",
        "Sensitivity": f"{info['sensitivity']} of 100",
        "Wake word": wake if info["wake"] else "none",
        "Accuracy": "not measured" if accuracy is None else f"about {accuracy:.1%}, for {speakers}",
        "False alarms": "not measured" if rate is None else f"about {rate:.1f} an hour of talk",
    }
    if intents := [f"{name}({', '.join(slots)})" for name, slots in info["intents"].items()]:
        rows["Intents"] = ", ".join(intents)
    return format_table(list(rows.items()), 2)


def _format_keywords(info: dict[str, Any]) -> list[str]:
    titles = ["Word", *(key.replace("_", " ").capitalize() for key in _KEYWORD_COLUMNS)]
    rows = [[row["word"], *(str(row[key]) for key in _KEYWORD_COLUMNS)] for row in info["words"]]
    unit = "1/4096 bit per frame" if info["method"] == "itakura" else "1/16 of a unit of log odds"
    return [*format_table([titles, *rows], 1), f"Threshold, handicap and penalty are in {unit}."]


def _format_boards(info: dict[str, Any]) -> list[str]:
    rows = [
        [
            name,
            "yes" if usage["fits"] else "no",
            f"{usage['load']:.0%}",
            f"{usage['quiet_load']:.1%}",
            f"{usage['flash_bytes']:,}",
            f"{usage['ram_bytes']:,}",
        ]
        for name, usage in info["boards"].items()
    ]
    titles = ["Board", "Fits", "CPU load", "In quiet", "Flash bytes", "RAM bytes"]
    note = "The load is the core's duty cycle, from microphone to result, in unbroken speech."
    return [*format_table([titles, *rows], 2), note]
