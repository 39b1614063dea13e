"""`sayso check`."""

from dataclasses import asdict
from itertools import groupby

import typer

from sayso.cli.common import CorpusPath, Json, print_json, print_stderr, print_stdout


def run_check(corpus: CorpusPath, json: Json = False) -> None:
    """List a corpus's problems, each with its file and remedy. Nothing is changed.

    Finds unreadable, silent, clipped, cut-off, duplicate and probably mislabelled takes, words
    with few takes, and confusable words. The exit status is 1 only if a file cannot be read.
    """
    from sayso.recording import check

    result = check(corpus)
    for text in result.corpus.notes:
        print_stderr(text)
    findings = result.findings
    sizes = {
        "clips": len(result.corpus.clips),
        "words": len(result.corpus.words),
        "speakers": len(result.corpus.speakers) if result.corpus.speakers_known else None,
    }
    if json:
        rows = [{**asdict(item), "file": item.file and str(item.file)} for item in findings]
        print_json({**sizes, "findings": rows})
    else:
        for (kind, remedy), group in groupby(findings, lambda item: (item.kind, item.remedy)):
            lines = [f"  {item.file or item.word}: {item.problem}" for item in group]
            print_stdout("\n".join([f"{kind.capitalize()} ({len(lines):,}). {remedy}", *lines, ""]))
        counts = {**sizes, "problems": len(findings)}
        print_stdout(
            ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count is not None)
        )
    if any(item.kind == "unreadable" for item in findings):
        raise typer.Exit(1)
