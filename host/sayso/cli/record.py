"""`sayso record`."""

from contextlib import closing
from typing import Annotated

import typer

from sayso.base.errors import UsageError
from sayso.base.keywords import escape_controls
from sayso.cli.common import Microphone, print_stderr, print_stdout
from sayso.cli.utterances import CorpusDirectory, ExtraKeywords, Keywords, parse_keywords

_METER_RANGE_DB = 60
_METER_WIDTH = 30
_RETRY_MESSAGES = {
    "silent": "Heard nothing. Speak up, or come closer.",
    "clipped": "Too loud. Move back, or turn the gain down.",
    "cut-off": "Too early. Wait for the prompt.",
    "too-long": "Too long. Say just the word, in under 3 s.",
    "several-words": "Heard several sounds. Say just the word.",
}


def run_record(
    directory: CorpusDirectory,
    words: Keywords,
    extra_words: ExtraKeywords = None,
    speaker: Annotated[
        str, typer.Option(metavar="NAME", help="Who speaks. Give each person their own name.")
    ] = "me",
    takes: Annotated[int, typer.Option(min=1, help="Takes of each word by this speaker.")] = 10,
    port: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Use the microphone of the flashed board on this serial port, which is the one "
            "that the model will hear.",
        ),
    ] = None,
    baud: Annotated[
        int | None, typer.Option(min=1, help="The port's baud rate, if it is not the Pico's.")
    ] = None,
    device: Microphone = None,
) -> None:
    """Prompt for each word in mixed order and record it, with no keys to press.

    A clipped, silent or cut-off take is asked for again. Ctrl-C loses no finished take, and the
    same command goes on where it stopped.
    """
    from rich.live import Live
    from rich.text import Text

    from sayso.audio import RATE, WIDE_RATE
    from sayso.audio.microphone import stream_host_microphone
    from sayso.link.listening import stream_board_audio
    from sayso.link.listening.client import BAUD
    from sayso.recording import prompting

    if port and device:
        raise UsageError("--port and --device each choose a microphone; give one of them")
    rate = RATE if port else WIDE_RATE
    microphone = (
        stream_board_audio(port, baud or BAUD) if port else stream_host_microphone(device, rate)
    )
    meter = Live(Text(""), auto_refresh=False, transient=True)
    saved = []
    prompt = "Stay quiet for a moment."

    def show_event(event: prompting.Event) -> None:
        nonlocal prompt
        if isinstance(event, prompting.Level):
            filled = round(_METER_WIDTH * (1 + max(event.decibels / _METER_RANGE_DB, -1)))
            bar = f"[{'#' * min(filled, _METER_WIDTH):<{_METER_WIDTH}}] {event.decibels:3.0f} dB  "
            meter.update(Text.assemble(bar, (prompt, "bold")), refresh=True)
        elif isinstance(event, prompting.Prompt):
            if event.fault:
                print_stdout(_RETRY_MESSAGES[event.fault.value])
            prompt = f"{event.done + 1}/{event.total}  Say: {escape_controls(event.word)}"
            if not meter.console.is_terminal:
                print_stdout(prompt)
        else:
            saved.append(event.path)
            print_stdout(f"Saved {event.path}")

    try:
        with closing(microphone), meter:
            prompting.record(
                directory,
                parse_keywords(words, extra_words),
                speaker,
                takes,
                microphone,
                show_event,
                rate,
            )
    except KeyboardInterrupt:
        print_stderr(f"Stopped. New takes saved: {len(saved)}. The same command goes on from here.")
        raise typer.Exit(130) from None
    if saved:
        print_stdout(f"Done. New takes in {directory}: {len(saved)}.")
    else:
        print_stdout(
            f'"{speaker}" already has these takes. Give another --speaker, or more --takes.'
        )
