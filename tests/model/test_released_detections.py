"""Streaming detections and model IDs of stored files, compared with recorded values.

`stream.flac` is synthetic speech at 16 kHz: isolated keywords, keywords inside a sentence, and
keywords over noise.
"""

import json
from dataclasses import astuple, replace
from pathlib import Path

import pytest
import soundfile

from sayso.engine import spot
from sayso.engine.teacher import Teacher
from sayso.model.enrolled import load_enrolled_keywords
from sayso.model.file import load_model

RELEASED = Path(__file__).parent / "released_models"
EXPECTED = json.loads((RELEASED / "detections.json").read_text())
SAMPLES = soundfile.read(RELEASED / "stream.flac", dtype="int16")[0]


def get_stream(rate):
    """Decimation, unlike a floating-point resampler, gives the same samples on every machine."""
    return SAMPLES[:: 16_000 // rate].copy()


def format_results(results):
    rows = ((*astuple(result)[:5], *result.slots.items()) for result in results)
    return [" ".join(map(str, row)) for row in rows]


def detect_as_stored(model):
    return format_results(spot(model, [get_stream(model.sample_rate)], model.sample_rate))


def remove_scores(detections):
    """The context penalty has changed since these were recorded. Keywords and times have not."""
    return [(fields[0], *fields[3:]) for fields in (row.rsplit(" ", 4) for row in detections)]


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.sayso")), ids=lambda path: path.stem)
def test_a_released_model_keeps_its_id(path):
    assert load_model(path).id == EXPECTED[path.stem]["id"]


@pytest.mark.parametrize("name", ["v1-itakura", "v1-tuned"])
def test_a_format_1_model_keeps_its_scores(name):
    model = replace(load_model(RELEASED / f"{name}.sayso"), threshold=-100_000, wake=None)
    assert detect_as_stored(model) == EXPECTED[name]["low threshold"] != []


def test_a_trained_model_keeps_its_detections():
    detections = detect_as_stored(load_model(RELEASED / "v8-trained.sayso"))
    assert remove_scores(detections) == remove_scores(EXPECTED["v8-trained"]["as stored"])


def test_stored_enrolled_keywords_keep_their_detections_outside_sentences():
    teacher = Teacher(load_model(RELEASED / "taught" / "blank.sayso"))
    teacher.import_words(load_enrolled_keywords(RELEASED / "taught" / "format-1.words"))
    detections = format_results(teacher.push(get_stream(8000)) + teacher.finish())
    first, _in_a_sentence, *others = EXPECTED["enrolled"]["device"]
    assert remove_scores(detections) == remove_scores([first, *others])
    assert detect_as_stored(teacher.export_model()) == detections
    assert teacher.export_model().id == EXPECTED["enrolled"]["id"]
