"""A trained grammar, from synthetic speech to intents and slots."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from sayso import api
from sayso.audio import write_wav
from sayso.base.errors import SaysoError
from sayso.engine import Recognizer
from sayso.engine.binding import lib
from sayso.engine.teacher import Teacher
from sayso.evaluation.report import write_report
from sayso.grammar import compile_grammar
from sayso.training.sentences.confusability import describe_similar_phrases
from sayso.training.sentences.lexicon import build_lexicon
from support.grammars import KITCHEN, speak, write_grammar
from support.speech import make_speech
from support.utterances import invoke_cli

WAKE_WORD = "hey computer"
NOT_UNDERSTOOD = "not understood"


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    grammar = tmp_path_factory.mktemp("sentences") / "kitchen.yaml"
    grammar.write_text(KITCHEN)
    path = grammar.with_suffix(".sayso")
    result = invoke_cli("train", grammar, "-o", path, "--wake", WAKE_WORD, "--words", "cancel")
    assert "setTimer(minutes)" in result.stdout
    return path


@pytest.fixture(scope="module")
def gated_model(model_path):
    return api.load_model(model_path)


@pytest.fixture(scope="module")
def model(gated_model):
    return gated_model.adjusted(wake="")


def detect_labels(model, *parts):
    return [result.label for result in api.spot(model, [speak(*parts, 1.6)])]


def measure_latency(model, text):
    recognizer, speech_seconds = Recognizer(model), len(speak(text)) / 8000
    hops = np.split(samples := speak(text, 2), range(160, len(samples), 160))
    return next(i + 1 for i, hop in enumerate(hops) if recognizer.push(hop)) / 50 - speech_seconds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("set timer five minutes", "setTimer(minutes=5)"),
        ("set a timer for twenty five minutes", "setTimer(minutes=25)"),
        ("set a timer for one minute", "setTimer(minutes=1)"),
        ("stop the timer", "cancelTimer"),
        ("volume zero", "setVolume(level=0)"),
        ("make the light violet", "setLight(colour=dark */ purple)"),
    ],
)
def test_a_sentence_gives_its_intent_and_slots(model, text, expected):
    assert detect_labels(model, text) == [expected]
    assert api.recognize(model, speak(text)).label == expected


@pytest.mark.parametrize(
    "text",
    [
        "what a lovely morning",
        "set a timer for",
        "set a timer for five seconds",
        "make the light green",
    ],
)
def test_speech_outside_the_grammar_is_rejected(model, gated_model, text):
    assert detect_labels(model, text) == []
    assert detect_labels(gated_model, WAKE_WORD, 0.6, text) == [WAKE_WORD, NOT_UNDERSTOOD]


def test_a_sentence_continues_after_a_pause_of_nearly_a_second(model):
    assert detect_labels(model, "volume twenty", 0.9, "five") == ["setVolume(level=25)"]
    assert detect_labels(model, "volume twenty", 1.6, "five") == ["setVolume(level=20)"]
    assert detect_labels(model, "set a timer", 1.6, "for ten minutes") == []


def test_faint_talk_after_a_sentence_counts_as_silence(model):
    talk = speak("five more people said that the weather would be lovely", voice="en-us+f3")[4000:]
    for divisor, expected in (16, ["setVolume(level=20)"]), (1, []):
        samples = np.concatenate([speak("volume twenty"), talk[3000:] // divisor, speak(1)])
        assert [result.label for result in api.spot(model, [samples])] == expected


def test_a_sentence_waits_only_if_more_could_follow(model):
    assert measure_latency(model, "volume twenty five") <= 0.4
    assert 1 < measure_latency(model, "volume twenty") <= 1.2


def test_a_sentence_needs_the_wake_word_and_may_follow_it_at_once(gated_model):
    assert detect_labels(gated_model, "stop the timer") == []
    assert detect_labels(gated_model, f"{WAKE_WORD} stop the timer") == [WAKE_WORD, "cancelTimer"]
    assert detect_labels(gated_model, WAKE_WORD) == [WAKE_WORD]


def test_a_sentence_that_starts_from_a_button_may_outlast_the_window(gated_model):
    recognizer = Recognizer(gated_model.adjusted(wake_window=0.8))
    lib.sayso_open_window(recognizer.engine)
    speech = speak("set", 0.8, "a timer", 0.8, "for", 0.8, "twenty", 0.8, "five", 0.8, "minutes", 1)
    (result,) = recognizer.push(speech)
    assert (result.slots, result.end > 6) == ({"minutes": 25}, True)


def test_the_device_is_not_quiet_during_a_pause_in_a_sentence(model):
    recognizer = Recognizer(model)
    recognizer.push(speak("set a timer", 0.8))
    assert not lib.sayso_is_quiet(recognizer.engine)
    recognizer.push(speak(1))
    assert lib.sayso_is_quiet(recognizer.engine)


def test_an_inactive_intent_is_not_reported(model):
    recognizer = Recognizer(model)
    speech = speak("stop the timer", 1.5, "volume seven", 1.5)
    for is_active, expected in (False, ["setVolume"]), (True, ["cancelTimer", "setVolume"]):
        lib.sayso_set_word_active(recognizer.engine, model.words.index("cancelTimer"), is_active)
        assert [result.word for result in recognizer.push(speech)] == expected


def test_a_doubtful_slot_rejects_the_sentence(model):
    """Two colours with the same states leave no margin, however clear the speech is."""
    grammar = model.grammar
    violet, yellow = (grammar.spellings.index(word) for word in ("violet", "yellow"))
    units = np.where(grammar.arc_pronunciations == yellow, violet, grammar.arc_pronunciations)
    tied = structs.replace(grammar, arc_pronunciations=units.astype(np.uint16))
    assert detect_labels(replace(model, grammar=tied), "make the light violet") == []


def test_a_keyword_is_reported_unless_a_sentence_contains_it(model):
    eager = model.adjusted(word_sensitivities={"cancel": 100})
    assert detect_labels(eager, "cancel") == ["cancel"]
    assert detect_labels(eager, "cancel", 0.7, "the timer") == ["cancelTimer"]


def test_taught_words_and_sentences_share_a_model(model):
    teacher = Teacher(model)
    word = lib.SAYSO_NO_WORD
    for index in range(3):
        word = teacher.start_enrollment(word, "banana", 1)
        teacher.process_recording(make_speech("banana", index))
    parts = "banana", 1.5, "volume seven"
    expected = ["banana", "setVolume(level=7)"]
    assert [result.label for result in teacher.push(speak(*parts, 1.5))] == expected
    assert detect_labels(teacher.export_model(), *parts) == expected


def test_spot_prints_slots_as_json(model_path, tmp_path):
    write_wav(tmp_path / "a.wav", speak("volume twelve"))
    result = invoke_cli("spot", model_path, tmp_path / "a.wav", "--wake", "", "--json")
    (row,) = json.loads(result.stdout)
    assert (row["word"], row["slots"]) == ("setVolume", {"level": 12})


def write_manifest(directory, header, rows):
    """Write a manifest. The first cell of each row is the text to speak."""
    with (directory / "manifest.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", *header])
        for index, (text, *cells) in enumerate(rows):
            write_wav(directory / f"{index}.wav", speak(text, 0.5))
            writer.writerow([f"{index}.wav", *cells])
    return directory / "manifest.csv"


def test_evaluation_scores_intents_and_slots(model, tmp_path):
    rows = [
        ("volume seven", "setVolume", '{"level": 7}'),
        ("volume twelve", "setVolume", '{"level": 2}'),
        ("stop the timer", "cancelTimer", ""),
        ("volume zero", "setTimer", '{"minutes": 1}'),
    ]
    manifest = write_manifest(tmp_path, ["intent", "slots"], rows)
    evaluation = api.evaluate(model, manifest, streaming=True)
    scores = evaluation.as_json()
    assert (scores["correct"], scores["intent_accuracy"]) == (2, 0.75)
    assert scores["slot_errors"] == {"level": 1}
    assert evaluation.quiet_stream.caught == 2
    assert '"setVolume(level=2)" as "setVolume(level=12)"' in evaluation.summary()
    write_report(model, evaluation, tmp_path / "report.html")
    assert "Accuracy by slot" in (tmp_path / "report.html").read_text()


def test_evaluation_parses_the_text_of_a_manifest(model, tmp_path):
    rows = [
        ("volume seven", "Volume seven."),
        ("volume twelve", "volume twenty-one"),
        ("what a lovely morning",) * 2,
    ]
    answers = api.evaluate(model, write_manifest(tmp_path, ["text"], rows)).answers
    assert {a.clip.path.stem: (a.clip.slots, a.correct) for a in answers} == {
        "0": ({"level": 7}, True),
        "1": ({"level": 21}, False),
        "2": (None, True),
    }


@pytest.mark.parametrize(
    ("slots", "message"), [("level=7", "line 2: .*JSON object"), ('{"lvl": 7}', '"lvl".*has level')]
)
def test_invalid_slots_in_a_manifest_are_rejected(model, tmp_path, slots, message):
    manifest = write_manifest(tmp_path, ["intent", "slots"], [("volume seven", "setVolume", slots)])
    with pytest.raises(SaysoError, match=message):
        api.evaluate(model, manifest)


def measure_evidence(model, speech):
    """Return the score with no limit on the mismatch, which would otherwise cap it."""
    grammar = structs.replace(model.grammar, max_mismatch_q3=255, min_evidence_q3=255)
    recognizer = Recognizer(replace(model, grammar=grammar))
    lib.sayso_open_window(recognizer.engine)
    recognizer.push(speech)
    recognizer.finish()
    return recognizer.best(forced=True).score


def test_recordings_adapt_a_word_to_their_pronunciation(tmp_path):
    grammar = write_grammar(tmp_path, {"order": "one tomato"})
    rows = [("one tomahto", "one tomato")] * 3 + [("shush shush", "tomato"), ("lamp", "lamp")]
    adapted = api.train(grammar, recordings=write_manifest(tmp_path, ["text"], rows))
    speech = speak("one tomahto", voice="en-us+m3")
    before, after = (measure_evidence(t.model, speech) for t in (api.train(grammar), adapted))
    assert after > before + 16
    assert len(adapted.model.training.takes) == 3
    assert "grammar lacks: lamp" in adapted.summary()
    assert "do not sound like their text" in adapted.summary()


def test_phrases_that_sound_alike_are_listed(tmp_path):
    sentences = {"a": "buy (flour|rice)", "b": "buy (flower|mice)", "c": "(sale|sail) boat"}
    grammar = compile_grammar(write_grammar(tmp_path, sentences))
    same, similar = describe_similar_phrases(grammar, build_lexicon(grammar))
    assert same.startswith('"flour" and "flower" sound the same')
    assert similar.startswith('"mice" and "rice" differ in one sound')


def test_a_pronunciation_in_the_file_replaces_the_default(tmp_path):
    overrides = {"lamp": "/tɛlɪ/", "fan": "two"}
    path = write_grammar(tmp_path, {"a": "a lamp fan"}, pronunciations=overrides)
    lexicon = build_lexicon(compile_grammar(path))
    assert (lexicon["lamp"], lexicon["fan"], len(lexicon["a"])) == (["tɛlɪ"], ["tˈuː"], 2)


def test_an_unreadable_word_is_reported_with_its_position(tmp_path):
    with pytest.raises(SaysoError, match=r'grammar.yaml, line 10, .*cannot pronounce "свет"'):
        api.train(write_grammar(tmp_path, {"a": "lights on", "b": "свет on"}))


def test_a_grammar_that_exceeds_the_board_names_what_to_cut(tmp_path):
    path = write_grammar(tmp_path, {"a": "(red {0..99:r};green {0..99:g};blue {0..99:b})"})
    with pytest.raises(SaysoError, match=r"does not fit microbit: .*shorten \{0\.\.99\}"):
        api.train(path, board=replace(api.get_board("microbit"), flash_bytes=32_000))
