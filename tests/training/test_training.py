"""End-to-end training on synthetic voices."""

import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from sayso.audio import noises, read_audio, write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import Corpus, read_corpus
from sayso.corpus.endpointing import find_keyword
from sayso.engine import Recognizer, recognize, spot
from sayso.evaluation import Evaluation, evaluate
from sayso.model.file import encode_model, load_model
from sayso.recording import synthesize
from sayso.recording.background_speech import synthesize_background_speech
from sayso.targets.boards import get_board
from sayso.targets.cost_model import estimate_cost
from sayso.training import train

TIME = np.arange(16_000) / 8000


def relabel_as_real(directory, predicate=lambda clip: True):
    """Return the corpus with speaker names that count as real, so that training gives estimates."""
    clips = read_corpus(directory).clips
    return Corpus(tuple(replace(c, speaker=c.speaker[-3:]) if predicate(c) else c for c in clips))


def read_keyword(path):
    span = find_keyword(samples := read_audio(path))
    return samples[span.start : span.end]


def detect_keywords(model, *parts):
    samples = np.concatenate([np.zeros(8000), *parts, np.zeros(8000)])
    samples += np.random.default_rng(0).normal(0, 20, len(samples))
    return [detection.word for detection in spot(model, [samples.astype(np.int16)])]


def test_synthetic_corpus_gives_no_estimate(tuned_training):
    assert tuned_training.model.method == "tuned"
    assert Counter(entry.usage for entry in tuned_training.model.training.takes)["tuned"] >= 76
    assert tuned_training.cost.fits
    estimate_keys = ("expected_accuracy", "interval", "accepted", "false_alarms_per_hour")
    assert [tuned_training.as_json()[key] for key in estimate_keys] == [None] * 4
    assert "Expect" not in tuned_training.summary()


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    directory = tmp_path_factory.mktemp("talk")
    for index, chunk in enumerate(synthesize_background_speech(700, (), seed=5)):
        write_wav(directory / f"{index}.wav", chunk)
    return directory


@pytest.fixture(scope="module")
def training(speech_corpus, background):
    return train(relabel_as_real(speech_corpus.train), background=background)


def test_estimates_hold_on_unseen_speakers_with_background(training, speech_corpus):
    assert len({answer.clip.speaker for answer in training.held_out.answers}) == 2
    assert "for new voices, from 16 takes of 2 held-out speakers" in training.summary()
    assert training.model.training.background_seconds > 600
    assert training.model.training.estimate.interval == training.interval
    assert 0 <= training.false_alarms_per_hour < 2  # It is counted, so it may be zero.
    evaluation = evaluate(training.model, speech_corpus.test, rooms=True)
    assert training.interval[0] <= evaluation.accuracy <= training.interval[1]
    assert evaluation.rooms.conditions[0].recall >= max(training.listening_interval[0], 0.7)
    assert evaluation.rooms.false_alarms <= 1  # Its synthetic words may match a command.


def test_one_held_out_speaker_gives_no_upper_bound(training):
    answers = [replace(a, result=replace(a.result, word=None)) for a in training.forced.answers]
    single_speaker = [replace(a, clip=replace(a.clip, speaker="a")) for a in answers]
    upper_bounds = [
        replace(training, held_out=(scored := Evaluation(tuple(group))), forced=scored).interval[1]
        for group in (answers, single_speaker)
    ]
    assert upper_bounds[0] < 0.5 < upper_bounds[1] == 1


@pytest.mark.parametrize(("fixture", "minimum"), [("tuned_model", 0.9), ("itakura_model", 0.7)])
def test_unseen_speakers_are_recognized(fixture, minimum, speech_corpus, request):
    model = load_model(request.getfixturevalue(fixture))
    assert evaluate(model, speech_corpus.test, forced=True).accuracy >= minimum
    assert evaluate(model, speech_corpus.test).accuracy >= minimum - 0.2


@pytest.mark.parametrize("fixture", ["tuned_model", "itakura_model"])
def test_noise_is_rejected(fixture, request):
    model = load_model(request.getfixturevalue(fixture))
    random = np.random.default_rng(0)
    signals = [
        0 * TIME,
        random.normal(0, 3000, len(TIME)),
        32767 * np.sign(np.sin(2 * np.pi * 440 * TIME)),
        8000 * np.sin(2 * np.pi * 50 * TIME),
        30000 * (TIME == 1),
        9000 * np.sin(2 * np.pi * 1000 * TIME) * (abs(TIME - 1) < 0.2),
    ]
    assert [recognize(model, signal.astype(np.int16)).word for signal in signals] == [None] * 6


def test_tones_and_music_cause_no_detection(tuned_model):
    model, random = load_model(tuned_model), np.random.default_rng(1)
    for generate in (noises.generate_tones, noises.generate_music):
        signals = [generate(random, 80_000) for _ in range(30)]
        assert detect_keywords(model, *(2000 * signal / signal.std() for signal in signals)) == []


def test_command_is_detected_once_with_low_latency_for_24_hours(tuned_model, speech_corpus):
    model = load_model(tuned_model)
    utterance = read_keyword(min(speech_corpus.train.glob("stop/*")))
    audio = np.random.default_rng(0).normal(0, 3, 20 * 8000).astype(np.int16)
    audio[80_000 : 80_000 + len(utterance)] += utterance
    length = len(utterance)
    blocks = np.split(audio, [80_000 + length // 2, 80_000 + length + int(0.3 * 8000)])
    recognizer = Recognizer(model)
    for start in range(0, 24 * 3600, 20):
        early, (detection,), late = map(recognizer.push, blocks)
        assert (early, detection.word, late) == ([], "stop", [])
        assert 9.8 < detection.start - start < detection.end - start < 10.1 + len(utterance) / 8000


def test_commands_are_detected_without_surrounding_pauses(training, speech_corpus):
    """Outside a wake window, this holds only for keywords that rarely match background speech."""
    model, keywords = training.model, ["zoom in", "left", "open", "stop"]
    phrase, *short = (read_keyword(min(speech_corpus.train.glob(f"{k}/*"))) for k in keywords)
    speech = synthesize_background_speech(1, keywords, seed=9)[0]
    assert detect_keywords(model, phrase, phrase) == ["zoom in"] * 2
    assert detect_keywords(model, speech[8000:16_000], phrase, speech[24_000:32_000]) == ["zoom in"]
    # Joined words score 2 to 3 log odds lower, and these voices gave the threshold little margin.
    gated = model.adjusted(sensitivity=65, wake="zoom in")
    assert detect_keywords(gated, short[0], phrase, *short) == keywords


@pytest.mark.slow
def test_partial_phrases_are_rejected(background, tmp_path):
    synthesize(tmp_path / "words", ["light", "light off", "hello alexa"], voices=8)
    synthesize(tmp_path / "parts", ["hello", "alexa", "off"], voices=8, takes=1)
    model = train(relabel_as_real(tmp_path / "words"), background=background).model
    parts = (tmp_path / "parts").glob("*/*")
    detections = {path: detect_keywords(model, read_keyword(path)) for path in parts}
    assert {path: keywords for path, keywords in detections.items() if keywords} == {}
    pause, answers = np.zeros(2000), Counter()
    for off in (tmp_path / "parts").glob("off/*"):
        light, phrase = (tmp_path / "words" / k / off.name for k in ("light", "light off"))
        answers["light"] += detect_keywords(model, read_keyword(light)) == ["light"]
        answers["phrase"] += detect_keywords(model, read_keyword(phrase)) == ["light off"]
        paused = read_keyword(light), pause, read_keyword(off)
        answers["paused"] += detect_keywords(model, *paused) == ["light off"]
    assert min(answers.values()) >= 6, answers


def test_text_defined_phrase_accepts_unseen_speakers_and_rejects_halves(tuned_model, speech_corpus):
    model = load_model(tuned_model)
    utterances = [read_keyword(path) for path in speech_corpus.test.glob("zoom in/*")]
    threshold = model.threshold + model.frames.word_thresholds[model.words.index("zoom in")]
    scores = [recognize(model, np.pad(u, 2000)).score for u in utterances]
    assert threshold < 0.85 * np.median(scores)
    halves = [detect_keywords(model, half) for u in utterances for half in np.array_split(u, 2)]
    assert ["zoom in" in keywords for keywords in halves] == [False] * 12


@pytest.mark.slow
def test_single_keyword_needs_the_tuned_method(speech_corpus, background, tmp_path):
    shutil.copytree(speech_corpus.train / "zoom in", tmp_path / "zoom in")
    model = train(relabel_as_real(tmp_path), background=background, effort=0.5).model
    assert evaluate(model, speech_corpus.test).accuracy >= 0.9
    with pytest.raises(SaysoError, match="two or more words"):
        train(tmp_path, method="itakura")


def test_training_is_deterministic_per_seed(speech_corpus, monkeypatch):
    monkeypatch.setattr("sayso.training.negatives._SYNTHETIC_SECONDS", 60)
    models = [
        train(speech_corpus.train, method="tuned", seed=seed, effort=0.2).model
        for seed in (1, 1, 2)
    ]
    assert encode_model(models[0]) == encode_model(models[1])
    assert models[0].id != models[2].id


@pytest.mark.parametrize("method", ["tuned", "itakura"])
def test_mislabelled_and_silent_files_are_excluded(method, speech_corpus, tmp_path):
    directory = shutil.copytree(speech_corpus.train, tmp_path / "corpus")
    min(directory.glob("stop/*")).rename(directory / "zoom in" / "espeak-en-001_wrong.wav")
    write_wav(directory / "left" / "espeak-en-001_silent.wav", np.zeros(8000, np.int16))
    training = train(directory, method=method, effort=0.2)
    usages = {entry.file: entry.usage for entry in training.model.training.takes}
    assert usages["zoom in/espeak-en-001_wrong.wav"] == "edited"
    assert usages["left/espeak-en-001_silent.wav"] == "no word"
    assert "espeak-en-001_silent.wav" in training.summary()


def test_templates_are_trimmed_to_the_board_budget_with_a_note(speech_corpus):
    small = replace(get_board("microbit"), clock_hz=4_600_000)
    training = train(speech_corpus.train, method="itakura", board=small)
    assert estimate_cost(training.model, small).fits
    assert set(training.model.template_words) == {0, 1, 2, 3}
    assert "To fit microbit, only" in training.summary()


def test_train_rejects_a_board_with_insufficient_ram(speech_corpus):
    with pytest.raises(SaysoError, match=r"does not fit microbit.*RAM"):
        train(speech_corpus.train, board=replace(get_board("microbit"), ram_bytes=1024))


def test_unnamed_speakers_give_no_unseen_speaker_estimate(speech_corpus):
    clips = [replace(clip, speaker=None) for clip in read_corpus(speech_corpus.train).clips]
    training = train(Corpus(tuple(clips)), method="itakura")
    assert "for the recorded voices only" in training.summary()
    assert not training.new_voices


def test_keyword_without_real_utterances_suppresses_the_estimate(speech_corpus):
    corpus = relabel_as_real(speech_corpus.train, lambda clip: clip.word != "stop")
    training = train(corpus, method="itakura")
    assert 'real takes of "stop".' in training.summary()
    assert training.as_json()["expected_accuracy"] is None


def test_one_utterance_per_keyword_trains_without_an_estimate(speech_corpus):
    clips = {clip.word: clip for clip in read_corpus(speech_corpus.train).clips}
    training = train(Corpus(tuple(clips.values())), method="itakura")
    assert training.as_json()["expected_accuracy"] is None
    assert recognize(training.model, read_audio(clips["stop"].path)).word == "stop"


def test_train_rejects_an_invalid_corpus_with_the_cause(speech_corpus, tmp_path):
    shutil.copytree(speech_corpus.train / "stop", tmp_path / "stop")
    write_wav(tmp_path / "go" / "a_1.wav", np.zeros(8000, np.int16))
    with pytest.raises(SaysoError, match=r'a_1\.wav: no word.*"go"'):
        train(tmp_path)
    with pytest.raises(UsageError, match="wake word"):
        train(tmp_path, wake="computer")
    with pytest.raises(UsageError, match="also in the background"):
        train(tmp_path, background=tmp_path)
