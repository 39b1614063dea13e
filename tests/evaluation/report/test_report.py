"""The report's figures, and its page in a real browser."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from sayso.audio import write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.cli import app
from sayso.corpus import Clip, Corpus
from sayso.engine import Result
from sayso.evaluation import Answer, Continuous, evaluate
from sayso.evaluation.hil.results import HilRun
from sayso.evaluation.report import report, write_report
from sayso.evaluation.report.advice import compute_advice
from sayso.evaluation.report.page import render_page
from sayso.evaluation.report.resources import compute_board_usage
from sayso.evaluation.report.run import Background, Run, Trial
from sayso.evaluation.report.statistics import compute_group_accuracies, compute_operating_points
from sayso.model import Record, TrainingUtterance
from sayso.model.file import save_model
from sayso.targets.boards import get_board
from sayso.training.calibration import replace_keyword_rules
from support.random_models import create_itakura_model, create_tuned_model, make_vowel

MARKUP = "<img src=x onerror=\"document.title='run'\">"
WORDS = ("on", "off", "up")
PHONE, DESKTOP = 360, 1280


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "the report's tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page_opener(browser):
    """A function that opens a page offline. Teardown asserts no request and no console message."""
    context = browser.new_context(offline=True)
    problems = []

    def open_page(path, width=DESKTOP):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: problems.append(message.text))
        page.on(
            "request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def model():
    """Knows `vowel(0)` as "on", `vowel(1)` as "off" and `vowel(2)` as "up"."""
    usages = ["template", "redundant", "edited", "no word"]
    utterances = [
        TrainingUtterance(w, "ada", f"{w}/ada_{n}.wav", "", f)
        for w in WORDS
        for n, f in enumerate(usages)
    ]
    training = Record(tuple(utterances), ((0, 1), (1, 2)), "microbit")
    return replace(create_itakura_model(WORDS), training=training)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Five speakers say each word right. A sixth says "off" for "on", and nothing for "up"."""
    directory = tmp_path_factory.mktemp("corpus")
    for seed, word in enumerate(WORDS):
        for speaker in "bcdef":
            write_wav(directory / word / f"{speaker}_1.wav", make_vowel(seed, level=5000))
    for utterance in range(3):
        write_wav(directory / "on" / f"zed_{utterance}.wav", make_vowel(1, level=4000))
    write_wav(directory / "up" / "zed_0.wav", np.zeros(8000, np.int16))
    return directory


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    """36 s, with one sound that is a command and some that are nearly."""
    directory = tmp_path_factory.mktemp("background")
    sounds = [
        make_vowel(0),
        *(make_vowel(0, seconds=0.6) // 2 + make_vowel(n, seconds=0.6) for n in range(9, 15)),
    ]
    write_wav(
        directory / "talk.wav", np.resize(np.pad(np.concatenate(sounds), (0, 3 * 10**5)), 288000)
    )
    return directory


@pytest.fixture(scope="module")
def page_path(model, corpus, background, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    save_model(model, directory / "lights.sayso")
    options = ["-o", directory / "r.html", "--background", background]
    arguments = [directory / "lights.sayso", corpus, *options]
    run = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert "78.9%" in run.stdout
    return directory / "r.html"


def test_summary_section_is_first_and_matches_eval(
    page_opener, page_path, model, corpus, background
):
    page = page_opener(page_path)
    result = evaluate(model, corpus, background=background)
    alarms = result.continuous.false_alarms
    assert page.locator("section").first.get_attribute("id") == "verdict"
    accuracy = page.inner_text("#accuracy")
    assert "78.9%" in accuracy
    assert f"{result.continuous.caught} of {result.continuous.commands} commands" in accuracy
    assert "{:.1%} to {:.1%}".format(*result.interval) in accuracy
    assert "15 right, 3 wrong and 1 rejected of 19 clips from 6 new speakers" in accuracy
    assert alarms > 0
    assert f"{100 * alarms} an hour" in page.inner_text("#false-alarms")
    assert re.search(r"Fits\s+Flash.*RAM.*of 16 kB.*CPU", page.inner_text("#boards"), re.DOTALL)


def test_advice_names_keywords_speaker_and_recordings(page_opener, page_path):
    page = page_opener(page_path)
    assert "off and on: mixed up in 3 of 13 clips" in page.inner_text("#next-alike")
    assert page.locator("#next-speakers li").all_inner_texts() == ["zed: 0 of 4 right (0%)"]
    assert "up/zed_0.wav (test) has no word in it" in page.inner_text("#next-takes")
    assert "on/ada_3.wav (training) has no word in it" in page.inner_text("#next-takes")


def test_matrix_tree_and_usage_sections_show_the_data(page_opener, page_path):
    page = page_opener(page_path)
    assert page.locator(".matrix thead th").all_inner_texts() == ["no word", *WORDS]
    rows = [row.locator("th, td").all_inner_texts() for row in page.locator(".matrix tr").all()]
    assert rows[1:] == [
        ["off", "", "", "5", ""],
        ["on", "", "5", "3", ""],
        ["up", "1", "", "", "5"],
    ]
    assert page.inner_text(".tree").split() == ["off", "3", "on", "up"]
    page.click("#takes summary >> nth=0")
    assert "1 edited out: ada_2.wav" in page.inner_text("#takes details >> nth=0")
    assert page.locator("#tradeoff .marker").is_visible()


def test_error_example_has_audio_spectrogram_and_both_paths(page_opener, page_path):
    mistake = page_opener(page_path).locator("#mistakes article").first
    assert mistake.locator("h3").inner_text() == "on heard as off"
    assert mistake.locator("img").evaluate("image => image.naturalWidth") == 50
    assert mistake.locator("polyline").count() == 2
    mistake.locator("h3").click()  # Browsers play sound only after a gesture.
    assert mistake.locator("audio").evaluate("a => a.play().then(() => a.duration)") == 1


def test_page_omits_the_corpus_directory(page_path, corpus):
    assert corpus.name not in page_path.read_text()


def test_page_fits_phone_width_with_100_arabic_keywords_and_escapes_markup(page_opener, tmp_path):
    words = (MARKUP, "W" * 120, *(f"شغّل ضوء الغرفة رقم {index}" for index in range(98)))
    utterances = [
        TrainingUtterance(word, MARKUP, f"{word}/{'ت' * 100}{index}.wav", "", usage)
        for word in words
        for usage in ("tuned", "edited")
        for index in range(100)
    ]
    model = replace(create_tuned_model(words), training=Record(tuple(utterances)))
    clips = [Clip(tmp_path / f"{n}.wav", word, words[n % 7]) for n, word in enumerate(words)]
    for index, clip in enumerate(clips):
        write_wav(clip.path, np.pad(make_vowel(index), (0, 40000 * (index < 20))))
    path = tmp_path / "report.html"
    report(model, Corpus(tuple(clips)), path, forced=True, title=MARKUP)
    assert path.stat().st_size < 10**7
    page = page_opener(path, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    assert page.inner_text("h1") == MARKUP
    assert page.locator("img:not([alt])").count() == 0
    assert set(page.locator(".tree bdi").all_text_contents()) == set(words)
    assert page.locator(".matrix tbody tr").count() == 100
    name = page.locator("#words bdi", has_text=words[-1])
    assert name.evaluate("word => getComputedStyle(word).direction") == "rtl"
    sizes = "[...document.querySelectorAll('main *')].map(e => getComputedStyle(e).fontSize)"
    assert min(float(size.removesuffix("px")) for size in page.evaluate(sizes)) >= 11


def test_board_report_shows_measurements_and_mismatches(page_opener, model, corpus, tmp_path):
    evaluation = evaluate(model, corpus)
    board_run = HilRun(
        board=get_board("microbit"),
        port=None,
        evaluation=evaluation,
        recordings=19,
        planned_recordings=19,
        mismatched=(None, None),
        flash_bytes=65536,
        ram_bytes=4096,
        stack_peak_bytes=None,
        instructions_per_second=20_000_000,
        load=None,
        retries=0,
        restarts=0,
    )
    write_report(model, evaluation, tmp_path / "r.html", board=board_run)
    verdict = page_opener(tmp_path / "r.html").inner_text("#verdict")
    for claim in ("disagreed on 2", "in an emulator", "64.0 of 256 kB, measured", "Does not fit"):
        assert claim in verdict


def test_low_measured_load_does_not_hide_an_estimated_overload(model):
    slow = replace(get_board("microbit"), clock_hz=1_000_000)
    board_run = SimpleNamespace(
        board=slow, flash_bytes=1, ram_bytes=1, instructions_per_second=100_000, load=None
    )
    (fit,) = compute_board_usage(replace(build_run(model, []), board_run=board_run), slow)
    assert [(meter.measured, meter.exceeds_limit) for meter in fit.meters[2:]] == [
        (False, True),
        (True, False),
    ]
    assert not fit.fits


def test_training_speakers_are_not_reported_as_unseen(model, tmp_path):
    write_wav(tmp_path / "takes" / "on" / "ada_9.wav", make_vowel(0))
    write_wav(tmp_path / "takes" / "hello" / "ada_9.wav", np.zeros(4000, np.int16))
    report(model, tmp_path / "takes", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "do not hold for unseen speakers" in page
    assert "new speaker" not in page
    assert "2 right, 0 wrong and 0 rejected" in page


def test_report_rejects_a_non_html_path(model, corpus):
    with pytest.raises(UsageError, match=r"ends in \.html"):
        report(model, corpus, corpus / "on" / "b_1.wav")


def test_report_overwrites_an_edited_page_only_with_force(model, corpus, page_path, tmp_path):
    path = Path(shutil.copy(page_path, tmp_path))
    report(model, corpus, path, title="Second")
    for user_content in (path.read_text().replace("Second", "With my notes"), "<h1>Mine</h1>"):
        path.write_text(user_content)
        with pytest.raises(SaysoError, match=r"r\.html: .*--force"):
            report(model, corpus, path)
        assert path.read_text() == user_content
    report(model, corpus, path, title="Third", force=True)
    assert "Third" in path.read_text()


# The page has no rules for particular widths, so narrowing it does what a narrow window would.
FAULTS_AT_WIDTHS = """widths => widths.flatMap(width => {
    document.documentElement.style.width = `${width}px`;
    const faults = document.body.scrollWidth > width ? [`too wide at ${width}`] : [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const range = new Range();
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/[\\w.%]+/g)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) faults.push(`${word[0]} broken at ${width}`);
        }
    }
    return faults;
})"""


def test_page_has_no_broken_text_or_overflow_at_any_width(page_opener, page_path):
    assert page_opener(page_path).evaluate(FAULTS_AT_WIDTHS, list(range(320, DESKTOP, 30))) == []


def build_run(model, answers):
    """Return a run of `answers`, each (speaker, expected keyword, nearest keyword, score)."""
    trials = []
    for speaker, expected, word, score in answers:
        nearest = Result(word, score, 50, 0, 1)
        predicted = nearest if score >= model.threshold else replace(nearest, word=None)
        answer = Answer(Clip(Path("a/b.wav"), expected, speaker), predicted)
        trials.append(Trial(answer, make_vowel(0), nearest))
    return Run(replace(model, training=Record()), tuple(trials), False, None, None)


def test_headline_is_the_streaming_recall_by_default(model, corpus, tmp_path):
    # The margin for isolated utterances accepts clips that streaming detection rejects.
    strict_model = replace(model, threshold=1000, take_leeway=1000 - model.threshold)
    evaluation = evaluate(strict_model, corpus)
    write_report(strict_model, evaluation, tmp_path / "r.html")
    assert evaluation.accuracy > 0.7
    assert re.search(r'class="figure">(.*?)<', (tmp_path / "r.html").read_text())[1] == "0.0%"


def test_advice_is_ranked_by_error_count():
    model = create_tuned_model(WORDS)
    answers = [("bob", "on", "off", model.threshold)] * 3
    answers += [("bob", WORDS[n % 3], WORDS[n % 3], model.threshold - n % 2) for n in range(60)]
    training = Record((TrainingUtterance("on", "ada", "on/ada_1.wav", "", "tuned"),))
    run = replace(build_run(model, answers), model=replace(model, training=training))
    steps = re.findall(r'id="next-(\w+)"', render_page(run, "", None))
    assert steps[0] == "method"
    assert steps.index("sensitivity") < steps.index("alike")


def test_uniform_errors_produce_no_advice(model):
    answers = [(f"s{n % 5}", WORDS[n % 3], WORDS[n % 3], -9999 * (n < 4)) for n in range(60)]
    run = build_run(model, answers)
    words = compute_group_accuracies(run.trials, lambda trial: trial.clip.word)
    speakers = compute_group_accuracies(run.trials, lambda trial: trial.clip.speaker)
    advice = compute_advice(run, words, speakers, compute_operating_points(run))
    assert (advice.confusable_pairs, advice.weak_keywords, advice.weak_speakers) == ([], [], [])


@pytest.mark.parametrize(("minutes", "advised"), [(30, 65), (3, None)])
def test_higher_sensitivity_advice_requires_enough_background(model, minutes, advised):
    # A step of 5 lowers the threshold by 80: 65 accepts the low scores, and 80 the false alarms.
    run = build_run(model, [("", "on", "on", model.threshold - 200 * (n % 2)) for n in range(10)])
    alarms = (model.threshold - 450,) * 9
    run = replace(run, background=Background(Continuous(0, 60 * minutes, 0, 0), alarms))
    setting = compute_advice(run, [], [], compute_operating_points(run)).recommended_point
    assert (setting and setting.sensitivity) == advised


@pytest.mark.parametrize(
    ("make_model", "seconds", "advised"),
    [
        (create_tuned_model, 0, "--background"),
        (create_tuned_model, 600, "heard 10.0 minutes"),
        (create_tuned_model, None, "Make sure"),
        (create_itakura_model, 0, "push-to-talk"),
    ],
)
def test_background_advice_depends_on_training_background(make_model, seconds, advised):
    model = replace(make_model(WORDS), training=Record(background_seconds=seconds))
    alarms = Background(Continuous(9, 60, 0, 0), (model.threshold,) * 9)
    run = replace(
        build_run(model, [("a", "on", "on", model.threshold)]), model=model, background=alarms
    )
    step = re.search(r'(?s)id="next-alarms">.*?</li>', render_page(run, "", None))[0]
    assert advised in step
    assert ("--background" in step) == (advised == "--background")


def test_streaming_miss_rate_excludes_the_isolated_margin(model):
    run = build_run(replace(model, take_leeway=100), [("", "on", "on", model.threshold - 50)])
    streaming = replace(run, background=Background(Continuous(0, 60, 0, 0), ()))
    miss_rate = [compute_operating_points(variant)[10].miss_rate for variant in (run, streaming)]
    assert miss_rate == [0, 1]


def test_streaming_miss_rate_applies_keyword_threshold_offsets():
    model = replace_keyword_rules(create_tuned_model(WORDS), word_thresholds=[20, 0, 0])
    run = build_run(model, [("", word, word, model.threshold + 10) for word in model.words])
    streaming = replace(run, background=Background(Continuous(0, 60, 0, 0), ()))
    miss_rate = [compute_operating_points(variant)[10].miss_rate for variant in (run, streaming)]
    assert miss_rate == [0, pytest.approx(1 / len(model.words))]


@pytest.mark.parametrize("margin", [0, 200])
def test_operating_points_match_the_engine_at_each_sensitivity(model, margin, tmp_path):
    clips = [Clip(tmp_path / f"{n}.wav", "on", None) for n in range(12)]
    for index, clip in enumerate(clips):
        write_wav(clip.path, make_vowel(0) + make_vowel(7, level=120 * index))
    corpus = Corpus(tuple(clips))
    forced = evaluate(model, corpus, forced=True).answers
    scores = [answer.result.score for answer in forced]
    threshold, span = int(np.median(scores)) + margin, int(np.ptp(scores)) // 2
    model = replace(model, threshold=threshold, score_span=span, take_leeway=margin)
    points = compute_operating_points(
        build_run(model, [("", "on", a.result.word, a.result.score) for a in forced])
    )
    assert len({point.miss_rate for point in points}) > 5
    for point in points[::2]:
        accuracy = evaluate(model.adjusted(point.sensitivity), corpus).accuracy
        assert 1 - point.miss_rate == pytest.approx(accuracy)
