"""`sayso compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.base.outputs import guard_result_file
from sayso.cli.common import Force, Json, Seed, print_json, print_stderr
from sayso.cli.study_output import CsvPath, check_output, print_table, to_percent, write_csv

if TYPE_CHECKING:
    from sayso.studies.templates import Comparison, Lead

_DEFAULT_PLOT = Path("sayso-compare.png")


def run_compare(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="The corpus to choose from.")],
    test: Annotated[Path, typer.Argument(metavar="TEST", help="Its words, from other speakers.")],
    draws: Annotated[
        int,
        typer.Option(
            min=0,
            max=1000,
            help="Average over so many random parts of the paper's size: 18 words, 333 training "
            "clips from 9 speakers, 100 test clips from 6. With 0, use the whole corpora once.",
        ),
    ] = 0,
    tuned: Annotated[
        bool, typer.Option(help="Include tuned templates, which take most of the time.")
    ] = True,
    plot: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Where to plot accuracy against size: PNG, SVG or PDF."),
    ] = _DEFAULT_PLOT,
    seed: Seed = 0,
    csv: CsvPath = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Compare ways to choose templates: Yalabik and Mansur's Table 1 for any corpus."""
    from sayso.studies import templates
    from sayso.studies.templates.plot import write_plot

    check_output(csv, [".csv"], [train, test], force)
    replace_plot = force or plot == _DEFAULT_PLOT
    check_output(plot, [".png", ".svg", ".pdf"], [train, test], replace_plot)
    result = templates.compare(train, test, draws, tuned, seed)
    for line in result.notes:
        print_stderr(line)
    if json:
        print_json(asdict(result))
    else:
        _print_comparison(result)
    if csv:
        parts = {"table": result.methods, "curve": result.curves}
        rows = [{"part": part, **asdict(row)} for part in parts for row in parts[part]]
        write_csv(csv, rows, excluded_key="accuracies", force=force)
    with guard_result_file(plot, replace_plot):
        write_plot(result, plot)
    print_stderr(f"Plotted accuracy against templates a word in {plot}")


def _print_comparison(result: "Comparison") -> None:
    methods = [
        [
            row.method,
            f"{row.templates_per_word:.1f}",
            f"{row.bytes:,}",
            to_percent(row.accuracy, 1) + _format_margin(row.spread),
            f"{row.published_accuracy:.0%} with {row.published_templates_per_word}"
            if row.published_accuracy
            else "",
        ]
        for row in result.methods
    ]
    accuracy = "Accuracy ± SD" if result.draws > 1 else "Accuracy"
    print_table(result.scale, [["Method", "A word", "Bytes", accuracy, "Paper"], *methods])
    claims = [
        [
            f"{difference.higher} over {difference.lower}",
            _classify_difference(difference),
            f"{100 * difference.published:+.0f}",
            f"{100 * difference.lead:+.1f}{_format_margin(difference.margin)}",
        ]
        for difference in result.ranking
    ]
    measured = "Here, 95%" if result.draws > 1 else "Here"
    print_table("The paper's ranking, in points", [["Claim", "", "Paper", measured], *claims], 2)


def _format_margin(fraction: float | None) -> str:
    return "" if fraction is None else f" ± {100 * fraction:.1f}"


def _classify_difference(difference: "Lead") -> str:
    if difference.margin is None:
        return ""
    if abs(difference.lead) <= difference.margin:
        return "undecided"
    return "holds" if difference.lead > 0 else "reversed"
