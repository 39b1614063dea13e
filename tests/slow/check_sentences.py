"""Sentences on emulated boards, with the host's bits."""

import re
import subprocess

import pytest

from sayso import api
from sayso.audio import write_wav
from sayso.corpus import Clip, Corpus
from sayso.link import pico
from sayso.toolchain.firmware import LISTEN
from support.grammars import KITCHEN, speak

TEXTS = ("set a timer for twenty five minutes", "make the light yellow", "what a lovely morning")


@pytest.mark.parametrize("board", ["microbit", "pico", "rv32"])
def test_a_board_reports_the_slots_that_the_host_does(board, tmp_path):
    (tmp_path / "kitchen.yaml").write_text(KITCHEN)
    training = api.train(tmp_path / "kitchen.yaml", board=board)
    clips = [Clip(tmp_path / f"{index}.wav", text, None) for index, text in enumerate(TEXTS)]
    for clip in clips:
        write_wav(clip.path, speak(clip.word, 0.5))
    run = api.run_hil(training.model, Corpus(tuple(clips)), board, emulators=1)
    assert (run.mismatches, run.evaluation.correct) == (0, len(TEXTS))
    assert run.instructions_per_second < training.cost.instructions
    assert run.flash_bytes <= training.cost.flash_bytes


def test_the_pico_reports_sentences_from_its_microphone_in_real_time(tmp_path):
    (tmp_path / "kitchen.yaml").write_text(KITCHEN)
    model = api.train(tmp_path / "kitchen.yaml", board="pico", wake="hey computer").model
    speech = speak("hey computer", 0.3, TEXTS[0], 0.8, TEXTS[2], 1.6)
    (tmp_path / "speech.u16").write_bytes(pico.simulate_adc(speech))
    uf2 = api.build(model, "pico", tmp_path / "build", LISTEN).uf2
    command = pico.build_emulator_command(uf2, tmp_path / "speech.u16")
    output = subprocess.run(command, input=b"", capture_output=True, check=True).stdout.decode()
    assert "text=setTimer minutes=25 *" in output
    assert "not-understood start=" in output
    assert set(re.findall(r"overruns=(\d+)", output)) == {"0"}
