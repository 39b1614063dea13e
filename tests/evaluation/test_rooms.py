"""The scoring of `eval --rooms`, with Itakura templates of the test utterances themselves."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sayso.audio import noises, to_samples, write_wav
from sayso.audio.acoustics import compute_rms
from sayso.base.errors import UsageError
from sayso.corpus import Clip
from sayso.evaluation import Evaluation
from sayso.evaluation.rooms import evaluate_streaming, measure_recall_by_condition
from sayso.evaluation.speech_detection import is_speech
from sayso.evaluation.streams import CONDITIONS, QUIET, Sounds
from sayso.recording.background_speech import synthesize_background_speech
from support.random_models import create_itakura_model, make_vowel

MODEL = replace(create_itakura_model(), threshold=-6000)
CLIPS = [Clip(Path(f"{word}.wav"), word, "a") for word in MODEL.words]
AUDIO = [make_vowel(seed) for seed in range(3)]
BY_KEY = {condition.key: condition for condition in CONDITIONS}


def measure_recall(model, clips=CLIPS, audio=AUDIO, condition=QUIET, speech=()):
    (result,) = measure_recall_by_condition(model, clips, audio, Sounds(speech), [condition])
    return result.recall


def test_only_the_expected_keyword_counts_as_detected():
    assert measure_recall(MODEL) == 1
    assert measure_recall(MODEL, audio=[AUDIO[0], AUDIO[2], AUDIO[1]]) == pytest.approx(1 / 3)
    assert measure_recall(replace(MODEL, threshold=0)) == 0


def test_a_command_with_an_extra_detection_is_missed():
    repeated = [np.concatenate([utterance[:-1000], utterance[1000:]]) for utterance in AUDIO]
    assert measure_recall(MODEL, audio=repeated) == 0


def test_wake_word_is_enabled_only_in_its_condition():
    wake_model = MODEL.adjusted(wake="on")
    assert measure_recall(wake_model) == 1
    conditions = [BY_KEY["after_wake_word"]]
    (result,) = measure_recall_by_condition(wake_model, CLIPS, AUDIO, Sounds(), conditions)
    assert {clip.word for clip in result.clips} == {"off", "up"}
    assert measure_recall_by_condition(MODEL, CLIPS, AUDIO, Sounds(), conditions) == ()


def test_latency_is_measured_from_the_keyword_end():
    (result,) = measure_recall_by_condition(MODEL, CLIPS, AUDIO, Sounds(), [QUIET])
    assert 0.1 < result.delay_95 < 0.5


def test_speech_is_distinguished_from_noise():
    random = np.random.default_rng(0)
    synthetic = [
        generate(random, 80_000)
        for generate in [noises.generate_steady_noise, noises.generate_tones] * 5
    ]
    assert all(map(is_speech, synthesize_background_speech(60, (), 0)))
    assert sum(is_speech(to_samples(sound / compute_rms(sound) / 20)) for sound in synthetic) <= 2


def test_background_and_rooms_report_one_recall_and_one_false_alarm_rate(tmp_path):
    (speech,) = synthesize_background_speech(1, (), 0)
    write_wav(tmp_path / "talk.wav", speech)
    write_wav(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 99, 80_000).astype("i2"))
    counts, rooms = evaluate_streaming(
        replace(MODEL, threshold=-100_000), CLIPS, AUDIO, tmp_path, True, 0
    )
    evaluation = Evaluation((), counts, rooms=rooms)
    output = evaluation.as_json()
    assert output["false_alarms"] == output["rooms"]["false_alarms"] > 0
    assert output["false_alarms_per_hour"] == output["rooms"]["false_alarms_per_hour"]
    assert output["background_seconds"] == rooms.talk_seconds == len(speech) / 8000 + 10
    assert output["caught"] == output["rooms"]["conditions"]["quiet"]["caught"] > 0
    assert not rooms.synthetic_talk
    assert [evaluation.summary().count(text) for text in ("False alarms", "Caught")] == [1, 1]
    assert list(output["rooms"]["conditions"]) == [key for key in BY_KEY if "wake" not in key]


def test_background_recall_of_a_wake_word_model_requires_the_wake_word(tmp_path):
    write_wav(tmp_path / "silence.wav", np.zeros(8000, np.int16))
    model = MODEL.adjusted(wake="on")
    counts, _ = evaluate_streaming(model, CLIPS, AUDIO, tmp_path, False, 0)
    assert (counts.commands, counts.caught) == (2, 2)
    counts, _ = evaluate_streaming(model, CLIPS, [AUDIO[1], *AUDIO[1:]], tmp_path, False, 0)
    assert (counts.commands, counts.caught) == (2, 0)
    counts, _ = evaluate_streaming(model, CLIPS[:1], AUDIO[:1], tmp_path, False, 0)
    assert (counts.commands, counts.caught) == (1, 1)
    with pytest.raises(UsageError, match='wake word "on"'):
        evaluate_streaming(model, CLIPS[1:], AUDIO[1:], tmp_path, False, 0)
