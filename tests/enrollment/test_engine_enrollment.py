"""Enrollment in the C engine, from an audio stream."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sayso.audio import write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.engine import recognize, spot
from sayso.engine.binding import lib
from sayso.engine.teacher import Teacher
from sayso.enrollment.encoder_models import list_encoder_sizes, load_encoder_only_model
from sayso.enrollment.session import teach
from sayso.model.enrolled import (
    load_enrolled_keywords,
    parse_enrolled_templates,
    save_enrolled_keywords,
)
from sayso.model.file import load_model
from support.random_models import create_itakura_model
from support.speech import make_speech, make_utterances
from support.utterances import invoke_cli, make_noise

ENCODER_ONLY = load_encoder_only_model("medium")
NEW_KEYWORD = lib.SAYSO_NO_WORD
RELEASED_MODELS = Path(__file__).parents[1] / "model" / "released_models"


def get_statuses(teacher, *signals):
    statuses = []
    for signal in signals:
        assert teacher.push(signal) == []
        statuses.append(teacher.latest_result and teacher.latest_result.status)
    return statuses


def enroll_keywords(*keywords, model=ENCODER_ONLY, **memory):
    teacher = Teacher(model, **memory)
    for keyword in keywords:
        teacher.start_enrollment(NEW_KEYWORD, keyword, 3)
        utterances = (make_speech(keyword, index) for index in range(3))
        assert get_statuses(teacher, *utterances) == ["accepted"] * 3
        assert not lib.sayso_is_teaching(teacher.teacher)
    return teacher


def detect_keywords(teacher, *keywords, voice="en-us"):
    """A part of a longer keyword is reported only after the longest pause that it could contain."""
    utterances = (
        np.pad(make_speech(keyword, 4, voice), (0, 2400), "reflect") for keyword in keywords
    )
    return [result.word for samples in utterances for result in teacher.push(samples)]


@pytest.mark.parametrize("size", list_encoder_sizes())
def test_only_enrolled_keywords_are_detected(size):
    teacher = enroll_keywords("kitchen", "lights off", model=load_encoder_only_model(size))
    detected = detect_keywords(teacher, "lights off", "banana", "kitchen", "seven")
    assert detected == ["lights off", "kitchen"]


def test_rejections_report_a_status_and_enrollment_continues():
    teacher = enroll_keywords("kitchen")
    teacher.push(make_noise(3, level=100))
    teacher.push(make_speech("window", noise=100)[:4400])
    teacher.start_enrollment(NEW_KEYWORD, "window", 3)
    utterances = {
        "cut off": make_speech("window", noise=100)[4400:],
        "too quiet": np.concatenate(
            [make_noise(0.4, 100), make_noise(0.4, 280), make_noise(0.6, 100)]
        ),
        "too long": make_speech("this is far more than anybody would ever call a word", noise=100),
        "like a known word": make_speech("kitchen", 3),
        "accepted": make_speech("window", 0),
        "unlike the others": make_speech("sausages"),
    }
    assert get_statuses(teacher, *utterances.values()) == list(utterances)
    assert get_statuses(teacher, *(make_speech("window", i) for i in (1, 2))) == ["accepted"] * 2
    assert detect_keywords(teacher, "window") == ["window"]


def test_utterance_overlapping_ignored_audio_is_rejected_as_cut_off():
    teacher = Teacher(ENCODER_ONLY)
    teacher.start_enrollment(NEW_KEYWORD, "window", 3)
    teacher.push(make_speech("window")[:5600])
    lib.sayso_ignore(teacher.engine, 300)
    assert get_statuses(teacher, make_speech("window")[5600:]) == ["cut off"]


def test_enrollment_ignores_a_click_and_times_out_without_speech():
    teacher, click = Teacher(ENCODER_ONLY), make_noise(1)
    click[4000] = 20000
    teacher.start_enrollment(NEW_KEYWORD, "window", 3)
    statuses = get_statuses(teacher, click, make_speech("window"), make_noise(16))
    assert statuses == [None, "accepted", "no word"]
    assert not lib.sayso_is_teaching(teacher.teacher)
    assert teacher.export_words() == Teacher(ENCODER_ONLY).export_words()


def test_outlier_first_utterance_is_replaced():
    teacher = Teacher(ENCODER_ONLY)
    teacher.start_enrollment(NEW_KEYWORD, "window", 3)
    signals = make_speech("sausages"), *(make_speech("window", index) for index in range(4))
    assert get_statuses(teacher, *signals) == ["accepted", "unlike the others", *["accepted"] * 3]
    assert detect_keywords(teacher, "sausages", "window") == ["window"]


@pytest.mark.parametrize("order", [1, -1])
def test_keyword_is_distinguished_from_its_prefix(order):
    teacher = enroll_keywords(*("kitchen", "kitchen lights")[::order])
    assert detect_keywords(teacher, "kitchen lights", "kitchen") == ["kitchen lights", "kitchen"]


def test_utterances_of_many_speakers_are_condensed_into_few_templates():
    teacher = enroll_keywords("tomato")
    voices = [
        f"en-us{accent}+{name}" for accent in ("", "-nyc") for name in ("f2", "m3", "whisper")
    ]
    for voice in voices * 2:
        teacher.start_enrollment(0, "", 1)
        teacher.push(make_speech("tomato", 1, voice))
    templates = parse_enrolled_templates(teacher.export_words())
    assert 1 < len(templates) <= 3
    assert sum(template.takes for template in templates) >= 12
    assert detect_keywords(teacher, "tomato", voice="en-us-nyc+f2") == ["tomato"]


def test_deleting_a_keyword_frees_capacity_and_preserves_other_ids():
    teacher = enroll_keywords("kitchen", "window", templates=2)
    teacher.start_enrollment(NEW_KEYWORD, "television", 3)
    assert get_statuses(teacher, make_speech("television set")) == ["no room"]
    lib.sayso_forget(teacher.teacher, 0)
    assert detect_keywords(teacher, "kitchen", "window") == ["window"]
    assert [teacher.get_keyword_name(keyword) for keyword in (-1, 0, 1, 2)] == [
        None,
        None,
        "window",
        None,
    ]
    assert teacher.start_enrollment(NEW_KEYWORD, "seven", 1) == 0
    assert get_statuses(teacher, make_speech("seven")) == ["accepted"]


def test_c_api_settings_apply_to_enrolled_keywords():
    teacher = enroll_keywords("kitchen", "window")
    lib.sayso_set_word_active(teacher.engine, 0, False)
    assert detect_keywords(teacher, "kitchen", "window") == ["window"]
    lib.sayso_set_word_active(teacher.engine, 0, True)
    lib.sayso_set_wake_word(teacher.engine, 0)
    assert detect_keywords(teacher, "window", "kitchen", "window") == ["kitchen", "window"]


def test_exported_model_matches_the_enrolling_engine():
    teacher = enroll_keywords("kitchen", "kitchen lights", "window")
    lib.sayso_reset(teacher.engine)
    keywords = "window", "kitchen lights", "kitchen"
    audio = np.concatenate([make_speech(keyword, 4) for keyword in keywords])
    detections = teacher.push(audio) + teacher.finish()
    assert detections == list(spot(teacher.export_model(), [audio])) != []


def test_enrolled_and_trained_keywords_are_both_detected(tuned_model):
    trained = load_model(tuned_model)
    teacher = enroll_keywords("kitchen", model=trained)
    assert detect_keywords(teacher, "kitchen", "zoom in", "banana") == ["kitchen", "zoom in"]
    assert teacher.export_model().words == (*trained.words, "kitchen")
    teacher.start_enrollment(NEW_KEYWORD, "again", 3)
    assert get_statuses(teacher, make_speech("zoom in")) == ["like a known word"]


def test_keyword_import_requires_the_same_encoder(tmp_path):
    save_enrolled_keywords(enroll_keywords("kitchen").export_words(), tmp_path / "words")
    receiver = enroll_keywords("window")
    receiver.import_words(load_enrolled_keywords(tmp_path / "words"))
    assert detect_keywords(receiver, "kitchen", "window") == ["kitchen"]
    other_encoder = replace(ENCODER_ONLY, teachable=replace(ENCODER_ONLY.teachable, encoder_id=1))
    with pytest.raises(SaysoError, match="another encoder"):
        Teacher(other_encoder).import_words(receiver.export_words())


def test_corrupt_keyword_file_is_rejected_and_not_overwritten(tmp_path):
    path = tmp_path / "words"
    save_enrolled_keywords(enroll_keywords("kitchen").export_words(), path)
    content = path.read_bytes()
    for corrupt in b"", b"SW", content[:-1], content[:99] + b"?" + content[100:], b"RIFF":
        path.write_bytes(corrupt)
        with pytest.raises(SaysoError, match=str(path)):
            load_enrolled_keywords(path)
    with pytest.raises(SaysoError, match="choose another name"):
        save_enrolled_keywords(content, path)


def test_format_1_keyword_file_is_imported_and_detected():
    teacher = Teacher(load_model(RELEASED_MODELS / "taught" / "blank.sayso"))
    teacher.import_words(load_enrolled_keywords(RELEASED_MODELS / "taught" / "format-1.words"))
    assert detect_keywords(teacher, "lights off", "banana", "kitchen") == ["lights off", "kitchen"]


def write_corpus(directory, *keywords):
    for clip, samples in make_utterances(*keywords):
        write_wav(directory / clip.path, samples)
    return directory


def test_teach_creates_a_model_without_jax_and_extends_a_base_model(tmp_path):
    first, second = tmp_path / "first.sayso", tmp_path / "second.sayso"
    script = "import sys; sys.modules['jax'] = None; from sayso.cli import main; main()"
    initial = write_corpus(tmp_path / "a", "window", "seven")
    arguments = "teach", initial, "--board", "microbit", "-o", first
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    extra = write_corpus(tmp_path / "b", "kitchen")
    write_wav(extra / "kitchen" / "me_9.wav", make_speech("window", 4))
    result = json.loads(invoke_cli("teach", extra, "--base", first, "-o", second, "--json").stdout)
    assert result["words"] == ["seven", "window", "kitchen"]
    assert [entry["reason"] for entry in result["refused"]] == ['too like "window"']
    model = load_model(second)
    assert all(recognize(model, make_speech(keyword, 4)).word == keyword for keyword in model.words)

    with pytest.raises(UsageError, match="already"):
        teach(extra, base=model)
    invoke_cli("adjust", second, "-o", second, "--forget", "SEVEN", "--forget", "kitchen")
    reenrolled = teach(extra, base=load_model(second)).model
    assert (reenrolled.words, reenrolled.known_words) == (model.words, ("window", "kitchen"))


def test_teach_rejects_a_silent_keyword_and_an_itakura_base(tmp_path):
    write_wav(write_corpus(tmp_path, "seven") / "silence" / "me_1.wav", make_noise(1))
    with pytest.raises(SaysoError, match=r'"silence", such as .*me_1.wav: no word'):
        teach(tmp_path)
    with pytest.raises(UsageError, match="cannot be taught"):
        teach(tmp_path, base=create_itakura_model())


def generate_non_speech(kind):
    time = np.arange(3200) / 8000
    signal = {
        "beep": np.sin(2 * np.pi * 1000 * time),
        "sweep": np.sin(2 * np.pi * 700 * time * (1 + time)),
        "hiss": np.random.default_rng(0).normal(0, 0.3, len(time)),
    }[kind]
    return np.pad(6000 * signal, (3200, 4800)).astype(np.int16) + make_noise(1.4)


@pytest.mark.parametrize("kind", ["beep", "sweep", "hiss"])
def test_non_speech_is_not_an_utterance(kind):
    teacher, clean = Teacher(ENCODER_ONLY), enroll_keywords("kitchen")
    teacher.start_enrollment(NEW_KEYWORD, "kitchen", 3)
    assert get_statuses(teacher, *[generate_non_speech(kind)] * 3) == [None] * 3
    utterances = (make_speech("kitchen", index) for index in range(3))
    assert get_statuses(teacher, *utterances) == ["accepted"] * 3
    assert len(teacher.export_words()) == len(clean.export_words())
    assert detect_keywords(teacher, "banana", "kitchen") == ["kitchen"]


@pytest.mark.parametrize(
    ("size", "encoder_id"), [("small", 876640120), ("medium", 4271549878), ("large", 51727738)]
)
def test_legacy_encoders_keep_their_ids(size, encoder_id):
    assert teach(size=size, legacy_encoder=True).model.teachable.encoder_id == encoder_id
