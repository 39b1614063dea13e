"""Escaping of terminal output, and Ctrl-C handling."""

import signal
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.audio import write_wav
from sayso.base.keywords import escape_controls
from sayso.model.file import save_model
from support.random_models import create_itakura_model, make_vowel

ESCAPES = "\x1b]0;title\x07\x9b2J\r\u202e"

# A stub for training: it receives SIGINT where KeyboardInterrupt can be lost, then loops forever.
COMMAND = """
import gc, signal, sys, time
from sayso import cli

def raise_sigint(*_):
    gc.callbacks.clear()
    signal.raise_signal(signal.SIGINT)

def raise_sigint_in_import():
    try:
        raise_sigint()
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error

@cli.app.command("work")
def run_stub(phase: str):
    try:
        if phase == "collection":
            gc.callbacks.append(raise_sigint)
            gc.collect()
        try:
            raise_sigint_in_import() if "import" in phase else None
        except ImportError:
            if phase == "required import":
                raise
        while True:
            time.sleep(0.01)
    finally:
        time.sleep(0.3)
        print("cleaned up")

cli.main()
"""


@pytest.mark.parametrize("phase", ["collection", "optional import", "required import"])
def test_ctrl_c_always_exits_after_cleanup(phase):
    process = subprocess.run(
        [sys.executable, "-c", COMMAND, "work", phase],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (process.returncode, process.stdout, process.stderr) == (130, "cleaned up\n", "")


@pytest.mark.parametrize(
    "arguments",
    [
        ["recognize", "m.sayso", f"on/a{ESCAPES}_1.wav"],
        ["spot", "m.sayso", f"no{ESCAPES}.wav"],
        ["generate", "m.sayso", "-o", ESCAPES],
        ["check", "."],
        ["check", ".", ESCAPES],
    ],
    ids=["word", "error", "output", "note", "usage"],
)
def test_control_sequences_in_keywords_and_paths_are_escaped(arguments, tmp_path):
    save_model(create_itakura_model((f"on{ESCAPES}", "off")), tmp_path / "m.sayso")
    write_wav(tmp_path / f"on/a{ESCAPES}_1.wav", make_vowel(0))
    (tmp_path / f"on/{ESCAPES}.txt").touch()
    command = [sys.executable, "-m", "sayso", *arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True)
    output = (process.stdout + process.stderr).decode()
    assert r"\x1b]0;title" in output
    assert not set(output) & set("\x1b\x07\x9b\r")


@given(st.text(st.characters(max_codepoint=0xFF)) | st.text())
def test_all_control_characters_except_line_feed_are_escaped(text):
    assert all(
        unicodedata.category(char) != "Cc" for char in escape_controls(text).replace("\n", "")
    )


def test_non_ascii_text_is_printed_unchanged():
    assert escape_controls("ışığı aç\nمی\u200cخواهم 开灯") == "ışığı aç\nمی\u200cخواهم 开灯"
    assert escape_controls("a\u202eb\udcff") == r"a\u202eb\udcff"
