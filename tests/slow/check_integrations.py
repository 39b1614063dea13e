"""The page, the binary model and the Wyoming service on ten minutes of speech, and shared encoders.

$SAYSO_TEST_SPEECH names a mono 16-bit WAV file at 16 kHz to use instead of synthetic speech.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sayso.audio import read_audio
from sayso.engine import Result
from sayso.model.file import save_model
from sayso.toolchain.binary_model import encode_binary_model
from sayso.toolchain.export import export
from sayso.training import train
from sayso.web import write_page
from support.binary_models import LoadedModel, spot_with_loaded_model
from support.pages import launch_browser, open_page, search_file
from support.wyoming_service import connect_client, run_service, send_audio, to_results

ENGLISH = """lights_on lights_off louder softer stop yes no up down left right go zero one two three
four five six seven eight nine open close start cancel next previous forward backward zoom_in
zoom_out enable disable options record rotate send receive okay"""
GERMAN = """licht_an licht_aus lauter leiser stopp ja nein hoch runter links rechts los null eins
zwei drei vier fünf sechs sieben acht neun öffnen schließen starten abbrechen weiter zurück vorwärts
rückwärts vergrößern verkleinern einschalten ausschalten optionen aufnehmen drehen senden empfangen
in_ordnung"""


def train_from_text(text, language):
    keywords = [keyword.replace("_", " ") for keyword in text.split()]
    assert len(keywords) == 40
    return train(words=keywords, language=language, size="large").model


@pytest.fixture(scope="module")
def model():
    return train_from_text(ENGLISH, "en").adjusted(sensitivity=70)


@pytest.fixture(scope="module")
def speech_path(tmp_path_factory):
    if path := os.environ.get("SAYSO_TEST_SPEECH"):
        return Path(path)
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    stream = read_audio(Path(__file__).parents[1] / "model/released_models/stream.flac", 16_000)
    soundfile.write(path, np.resize(stream, 600 * 16_000), 16_000)
    return path


@pytest.fixture(scope="module")
def expected(model, speech_path, tmp_path_factory):
    """The detections of the `sayso spot` command."""
    path = tmp_path_factory.mktemp("model") / "model.sayso"
    save_model(model, path)
    command = [sys.executable, "-m", "sayso", "spot", path, speech_path, "--json"]
    rows = json.loads(subprocess.check_output(command))
    assert len(rows) > 50
    return [Result(**{key: row[key] for key in row.keys() - {"file"}}) for row in rows]


def test_the_binary_model_matches_spot(model, speech_path, expected):
    samples = soundfile.read(speech_path, dtype="int16")[0]
    loaded = LoadedModel(encode_binary_model(model))
    assert spot_with_loaded_model(model, loaded, samples) == expected


def test_the_service_matches_spot(model, speech_path, expected):
    async def run_client():
        async with run_service(model) as port, connect_client(port) as client:
            return await send_audio(client, soundfile.read(speech_path, dtype="int16")[0], 16_000)

    assert to_results(asyncio.run(run_client())) == expected


def test_the_page_matches_spot_and_is_under_a_megabyte(model, speech_path, expected, tmp_path):
    write_page(model, tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 1_000_000
    with launch_browser() as browser, open_page(browser, tmp_path / "page.html") as page:
        assert search_file(page, speech_path) == expected


def test_a_second_vocabulary_of_40_keywords_takes_under_20_kilobytes(model, tmp_path):
    def measure_flash(*names):
        headers = "".join(f'#include "{name}_model.h"\n' for name in names)
        pointers = ", ".join(f"&{name}_trained_model" for name in names)
        (tmp_path / "main.c").write_text(f"{headers}const void *const models[] = {{{pointers}}};")
        flags = "-mcpu=cortex-m0 -O2 -fdata-sections -nostdlib -Isrc -Wl,--gc-sections,-emodels"
        sources = ["main.c", *(f"src/{name}_model.c" for name in names)]
        command = ["arm-none-eabi-gcc", *flags.split(), "-Wl,--unresolved-symbols=ignore-all"]
        subprocess.run([*command, *sources], cwd=tmp_path, check=True)
        sizes = subprocess.check_output(["arm-none-eabi-size", "a.out"], cwd=tmp_path)
        return int(sizes.split()[6])

    german = train_from_text(GERMAN, "de")
    export(model, tmp_path, name="english")
    export(german, tmp_path, name="german")
    compiled_bytes = measure_flash("english", "german") - measure_flash("english")
    binary_bytes = len(encode_binary_model(german, omit_encoder=True))
    print(f"Compiled in: {compiled_bytes} bytes. As a binary model: {binary_bytes} bytes.")
    assert german.frames.vectors.nbytes < min(compiled_bytes, binary_bytes)
    assert max(compiled_bytes, binary_bytes) < 20_000
