"""`sayso synth` and `sayso split`, and the options that `sayso record` shares with them."""

import re
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.common import Seed, print_stderr, print_stdout

CorpusDirectory = Annotated[
    Path, typer.Argument(metavar="DIR", help="The corpus, new or existing.")
]
Keywords = Annotated[
    list[str],
    typer.Option(
        metavar="WORD...",
        help='The words, after DIR, separated by spaces or commas: stop go "lights on".',
    ),
]
# An option takes one value, so the keywords after the first are parsed as arguments.
ExtraKeywords = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="WORD")]


def parse_keywords(words: list[str], extra_words: list[str] | None) -> list[str]:
    parts = re.split("[,،，、]", ",".join(words + (extra_words or [])))
    return [part for part in parts if part.strip()]


def run_synth(
    directory: CorpusDirectory,
    words: Keywords,
    extra_words: ExtraKeywords = None,
    language: Annotated[
        str,
        typer.Option(metavar="CODE", help="A language of espeak-ng, such as en, en-us or tr."),
    ] = "en",
    voices: Annotated[int, typer.Option(min=1, help="How many espeak-ng voices.")] = 40,
    takes: Annotated[int, typer.Option(min=1, help="Takes of each word by each voice.")] = 2,
    piper: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VOICE",
            help="Add as many takes again in a neural voice: a Piper name, such as "
            "en_US-john-medium (downloaded once), or an .onnx file. Repeat it for several.",
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Make takes of typed words in many synthetic voices, alone or beside real ones.

    Files that are already there are left as they are.
    """
    from sayso.recording import synthesize

    keywords = parse_keywords(words, extra_words)
    result = synthesize(
        directory, keywords, language, voices, takes, piper or (), seed, print_stderr
    )
    names = ", ".join(dict.fromkeys(path.parent.name for path in result.written))
    if result.written:
        speakers = f'{len(result.speakers)} voices of the language "{language}"'
        print_stdout(f"Wrote {len(result.written):,} takes in {speakers} to {directory}: {names}")
    if result.kept:
        print_stdout(f"Kept {len(result.kept):,} takes that were already in {directory}.")


def run_split(
    recording: Annotated[
        Path, typer.Argument(metavar="FILE", help="One word, said many times with pauses.")
    ],
    word: Annotated[str, typer.Option(help="The word that is said.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The corpus, new or existing.")
    ],
    speaker: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help='Who speaks. By default FILE\'s name up to its first underscore, or else "me".',
        ),
    ] = None,
    pause: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="The shortest silence between two takes. By default 0.25, or 0.4 if the "
            "command has several words.",
        ),
    ] = None,
) -> None:
    """Cut a long recording of repeats into takes, and list the sounds that were left out."""
    from sayso.recording import split

    result = split(recording, word, output, speaker, pause)
    for segment in result.left_out:
        print_stderr(f"Left out {segment.start:.1f} to {segment.end:.1f} s: {segment.reason}.")
    for path in result.written:
        print_stdout(str(path))
    print_stderr(f"New takes: {len(result.written):,}.")
    if output.resolve() in recording.resolve().parent.parents:
        print_stderr(f"Now move {recording} out of {output}, where it counts as a take itself.")
