"""`sayso classify`."""

from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sayso.cli.common import Force, Json, print_json, print_stderr, print_stdout
from sayso.cli.study_output import CsvPath, check_output, print_table, to_percent, write_csv

if TYPE_CHECKING:
    from sayso.studies.classifiers import Classification, Score
    from sayso.studies.classifiers.published import Reproduction

_TITLES = {"knn": "k-NN", "svm": "SVM", "pnn": "PNN", "grnn": "GRNN"}
_SWEPT_PARAMETERS = {"knn": "k", "svm": "C", "pnn": "spread", "grnn": "spread"}


class Classifier(StrEnum):
    KNN = "knn"
    SVM = "svm"
    PNN = "pnn"
    GRNN = "grnn"


class Selection(StrEnum):
    ALL = "all"
    EDITED = "edited"
    CONDENSED = "condensed"
    BOTH = "edited-condensed"


def run_classify(
    train: Annotated[
        Path,
        typer.Argument(metavar="TRAIN", help="A CSV table of features, label last, or a corpus."),
    ],
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The same, from other speakers.")],
    classifier: Annotated[
        list[Classifier] | None,
        typer.Option(case_sensitive=False, help="Run only this one. May be repeated."),
    ] = None,
    select: Annotated[
        list[Selection] | None,
        typer.Option(
            case_sensitive=False,
            help="Train on these rows only, as `train` chooses templates. May be repeated.",
        ),
    ] = None,
    standardize: Annotated[
        bool,
        typer.Option("--standardize", help="Scale each feature to unit variance: for mixed units."),
    ] = False,
    csv: CsvPath = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Compare k-NN, SVM, PNN and GRNN on feature tables or corpora, after Khudeyer et al.

    Parameters are chosen by cross-validation on TRAIN alone. On ISOLET, the paper's three tables
    are printed beside the results.
    """
    from sayso.studies import classifiers

    check_output(csv, [".csv"], [train, test], force)
    result = classifiers.classify(
        train,
        test,
        [choice.value for choice in classifier or Classifier],
        [choice.value for choice in select or [Selection.ALL]],
        standardize,
    )
    for line in result.notes:
        print_stderr(line)
    records = [_to_record(score, result.paper) for score in result.scores]
    if json:
        print_json(records)
    else:
        _print_sweeps(result)
        if result.paper:
            _print_paper_tables(result.paper)
        _print_selected_settings(result)
    if csv:
        write_csv(
            csv, [{**record, **record["parameters"]} for record in records], "parameters", force
        )


def _to_record(score: "Score", paper: "Reproduction | None") -> dict[str, Any]:
    setting = score.setting
    record = {
        "classifier": setting.classifier,
        "parameters": setting.parameters,
        "accuracy": score.accuracy,
        "validation_accuracy": score.validation_accuracy,
        "chosen": score.chosen,
        "selection": score.selection,
        "rows": score.rows,
    }
    for row in paper.by_spread if paper and score.selection == "all" else ():
        if (row.classifier, {"spread": row.spread}) == (setting.classifier, setting.parameters):
            record |= {"published_accuracy": row.published, "unguarded_accuracy": row.unguarded}
    return record


def _format_parameters(parameters: dict[str, Any], excluded: str = "") -> str:
    return ", ".join(
        value if isinstance(value, str) else f"{name} = {value:g}"
        for name, value in parameters.items()
        if name != excluded
    )


def _print_sweeps(result: "Classification") -> None:
    sweeps = groupby(result.scores, lambda score: (score.selection, score.setting.classifier))
    for (selection, classifier), scores in sweeps:
        swept = _SWEPT_PARAMETERS[classifier]
        cells: dict[str, dict[str, str]] = {}
        for score in scores:
            parameters = score.setting.parameters
            line = cells.setdefault(_format_parameters(parameters, swept) or "accuracy", {})
            line[f"{parameters[swept]:g}"] = to_percent(score.accuracy) + " *"[score.chosen]
        table = [[swept, *next(iter(cells.values()))]]
        table += [[name, *line.values()] for name, line in cells.items()]
        grid = table if classifier == "svm" else list(zip(*table, strict=True))
        print_table(f"{_TITLES[classifier]} on {selection} rows: test accuracy (* chosen)", grid)


def _print_selected_settings(result: "Classification") -> None:
    rows = [
        [
            _TITLES[score.setting.classifier],
            _format_parameters(score.setting.parameters),
            score.selection,
            f"{score.rows:,}",
            to_percent(score.validation_accuracy),
            to_percent(score.accuracy),
        ]
        for score in result.scores
        if score.chosen
    ]
    print_table(
        f"Chosen by cross-validation on the training data, tested on {result.test_rows:,} rows",
        [["Classifier", "Parameters", "Selection", "Rows", "Validation", "Test"], *rows],
        text_columns=3,
    )


def _print_paper_tables(paper: "Reproduction") -> None:
    spreads = [
        ["Spread", "GRNN: paper", "unguarded", "stable", "PNN: paper", "unguarded", "stable"]
    ]
    for spread, rows in groupby(paper.by_spread, lambda row: row.spread):
        values = [value for row in rows for value in (row.published, row.unguarded, row.ours)]
        spreads.append([str(spread), *map(to_percent, values)])
    print_table("The paper's Table 1. Unguarded: ours, with weights left to underflow", spreads)
    rates = [["", "Training: paper", "ours", "Testing: paper", "ours"]]
    best = [["", "Paper", "Ours"]]
    for rate in paper.rates:
        title = _TITLES[rate.setting.classifier]
        testing = [to_percent(rate.published_testing), to_percent(rate.testing)]
        best.append([title, *testing])
        if rate.training is not None:
            training = [to_percent(rate.published_training), to_percent(rate.training)]
            rates.append([title, *training, *testing])
    print_table("The paper's Table 2, with our chosen parameters", rates)
    print_table("The paper's Table 3, with our chosen parameters", best)
    any_of_19 = to_percent(paper.any_of_19)
    print_stdout(
        f"At the paper's k = 19, k-NN gives {to_percent(paper.vote_of_19)}, not 100%.\n"
        f"The right letter is somewhere among the 19 in {any_of_19} of test rows,\n"
        f"and 1-NN on its own training rows gives {to_percent(paper.nearest_on_training)}.\n"
    )
