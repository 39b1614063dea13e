"""The page of `sayso web`, in Chromium with a fake microphone."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from sayso.audio import read_audio, write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.corpus import read_corpus
from sayso.engine import spot
from sayso.engine.teacher import Teacher
from sayso.model.enrolled import load_enrolled_keywords
from sayso.model.file import load_model
from sayso.web import write_page
from sayso.web.sentences import sample_sentences
from support.pages import download_file, launch_browser, open_page, read_log, search_file
from support.random_models import add_random_grammar, create_tuned_model, make_vowel

RELEASED = Path(__file__).parents[1] / "model" / "released_models"
MODEL = load_model(RELEASED / "v8-trained.sayso")
STREAM = read_audio(RELEASED / "stream.flac", 16_000)
FIRST = next(spot(MODEL, [read_audio(RELEASED / "stream.flac")]))
MARKUP = "</script><img src=x onerror=\"console.log('run')\">{{ 7 * 7 }}"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its microphone repeats the keyword of FIRST, with pauses."""
    path = tmp_path_factory.mktemp("microphone") / "keyword.wav"
    keyword = STREAM[round(16_000 * (FIRST.start - 0.2)) : round(16_000 * (FIRST.end + 0.2))]
    padded = np.pad(keyword, 6400)
    noise = np.random.default_rng(0).integers(-20, 21, len(padded), np.int16)
    soundfile.write(path, padded + noise, 16_000)
    with launch_browser(path) as browser:
        yield browser


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


def test_a_file_gives_the_hosts_detections_at_each_sensitivity(browser, path, tmp_path):
    model = load_model(RELEASED / "v8-staggered.sayso").adjusted(wake="")
    # The gain makes samples above half of full scale, where decoders' scaling differs.
    samples = np.rint(STREAM * (32767 / np.abs(STREAM).max())).astype(np.int16)
    soundfile.write(tmp_path / "speech.wav", samples, 16_000)
    expected = [list(spot(model.adjusted(level), [samples], 16_000)) for level in (None, 100)]
    assert expected[0] and expected[0] != expected[1]
    write_page(model, path)
    with open_page(browser, path) as page:
        assert search_file(page, tmp_path / "speech.wav") == expected[0]
        page.press("#sensitivity", "End")
        assert read_log(page, "speech.wav") == expected[1]


def test_slots_and_markup_are_shown_as_text_at_phone_width(browser, path, tmp_path):
    model = add_random_grammar(create_tuned_model((MARKUP, "نعم", "w" * 120)))
    write_wav(tmp_path / "vowel.wav", make_vowel(0))
    expected = list(spot(model, [make_vowel(0)]))
    write_page(model, path, title=MARKUP)
    with open_page(browser, path, width=320) as page:
        assert search_file(page, tmp_path / "vowel.wav") == expected
        slots = [f"{name} {value}" for result in expected for name, value in result.slots.items()]
        assert slots and sorted(page.locator("#log .slot").all_inner_texts()) == sorted(slots)
        assert page.inner_text("h1") == page.locator("#meters bdi").first.inner_text() == MARKUP
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_bad_file_and_a_denied_microphone_get_advice(browser, path):
    write_page(MODEL, path)
    with open_page(browser, path, permissions=()) as page:
        transfer = page.evaluate_handle("new DataTransfer()")
        transfer.evaluate("transfer => transfer.items.add(new File(['text'], 'notes.wav'))")
        page.dispatch_event("main", "drop", {"dataTransfer": transfer})
        expect(page.get_by_role("alert")).to_contain_text("Cannot open notes.wav: it is corrupt")
        page.click("#listen")
        expect(page.get_by_role("alert")).to_contain_text("Allow it in the site settings")


def test_a_silent_microphone_gets_advice(browser, path):
    write_page(MODEL, path)
    with open_page(browser, path) as page:
        page.evaluate("""() => {
            const open = MediaDevices.prototype.getUserMedia;
            navigator.mediaDevices.getUserMedia = async function (constraints) {
                const stream = await open.call(this, constraints);
                stream.getTracks()[0].enabled = false;
                return stream;
            };
        }""")
        page.click("#listen")
        expect(page.get_by_role("alert")).to_contain_text("The microphone is silent")


def test_recordings_are_saved_as_a_corpus_of_whole_utterances(browser, path, tmp_path):
    write_page(MODEL, path)
    with open_page(browser, path) as page:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        meter = page.get_by_role("meter", name=f"Score of {FIRST.word}")
        expect(page.locator("#last-command")).to_have_text(FIRST.word)
        assert int(meter.get_attribute("aria-valuenow")) >= 50
        page.fill("#speaker", "../me")
        page.press("#speaker", "Enter")
        assert "directory name" in page.locator("#speaker").evaluate("e => e.validationMessage")
        page.fill("#speaker", "Ayşe")
        page.fill("#label", FIRST.word)
        page.press("#label", "Enter")
        expect(page.locator("#corpus li").nth(1)).to_be_visible()
        page.click("#listen")
        page.locator("#log [data-part=play]").first.click()
        page.locator("#log [data-part=keep]").first.click()
        page.click("#keep-background")
        zipfile.ZipFile(download_file(page, "#save-corpus")).extractall(tmp_path)
    corpus = read_corpus(tmp_path / "corpus")
    assert {(clip.word, clip.speaker) for clip in corpus.clips} == {(FIRST.word, "ayşe")}
    assert len(corpus.background) == 1
    for file in corpus.background[0], *sorted(clip.path for clip in corpus.clips)[:2]:
        assert [result.word for result in spot(MODEL, [read_audio(file)])] == [FIRST.word]


def test_missed_speech_is_logged_and_a_taught_word_is_detected(browser, path):
    model = load_model(RELEASED / "taught" / "blank.sayso")
    write_page(model, path)
    with open_page(browser, path) as page:
        page.click("#listen")
        expect(page.locator("#log .missed").first).to_contain_text("No command")
        page.fill("#teach-name", "lámpara")
        page.press("#teach-name", "Enter")
        expect(page.locator("#last-command")).to_have_text("lámpara")
        teacher = Teacher(model)
        teacher.import_words(load_enrolled_keywords(download_file(page, "#save-words")))
        assert teacher.export_model().known_words == ("lámpara",)
        page.get_by_role("button", name="Remove lámpara").click()
        expect(page.locator("#meters li")).to_have_count(0)


def test_sampled_sentences_cover_the_grammar():
    grammar = add_random_grammar(create_tuned_model()).grammar
    sentences = {item for seed in range(20) for item in sample_sentences(grammar, seed).items()}
    assert sentences == {
        ("stop", "stop"),
        *(("set", f"set {hue} {level}") for hue in ("red", "grün") for level in ("low", "high")),
    }


def test_only_an_unmodified_page_is_replaced(path):
    write_page(create_tuned_model(), path)
    write_page(replace(MODEL, sensitivity=60), path)
    path.write_text(edited := path.read_text().replace("Voice commands", "Mine"))
    with pytest.raises(SaysoError, match=r"page\.html.*--force"):
        write_page(MODEL, path)
    assert path.read_text() == edited
    with pytest.raises(UsageError, match=r"\.html"):
        write_page(MODEL, path.with_suffix(".sayso"))
