"""Commands that update a model or a keyword file must not lose keywords or settings."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from sayso.audio import write_wav
from sayso.base.errors import SaysoError, UsageError
from sayso.base.limits import MAX_KEYWORDS
from sayso.cli.adjust import run_adjust
from sayso.cli.teach import run_teach
from sayso.engine import recognize
from sayso.engine.teacher import Teacher
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.enrollment.session import enroll_corpus, teach
from sayso.model import Record, file
from sayso.model.enrolled import load_enrolled_keywords, save_enrolled_keywords
from sayso.model.file import load_model, save_model
from sayso.model.keyword_ids import remove_keyword, reorder_keywords
from sayso.model.record import TrainingUtterance
from support.speech import make_speech, make_utterances
from support.utterances import invoke_cli

ENCODER_ONLY = load_encoder_only_model("medium")


@pytest.fixture(scope="module")
def teacher():
    teacher = Teacher(ENCODER_ONLY)
    enroll_corpus(teacher, make_utterances("seven", "window"), {})
    return teacher


@pytest.fixture
def model(teacher):
    return teacher.export_model()


@pytest.fixture
def model_path(model, tmp_path):
    save_model(model, tmp_path / "model.sayso")
    return tmp_path / "model.sayso"


@pytest.fixture
def write_corpus(tmp_path_factory):
    def write_keywords(*keywords):
        directory = tmp_path_factory.mktemp("corpus")
        for clip, samples in make_utterances(*keywords):
            write_wav(directory / clip.path, samples)
        return directory

    return write_keywords


def test_dropping_keywords_from_the_output_requires_force(model_path, write_corpus, tmp_path):
    original, other_path = model_path.read_bytes(), tmp_path / "other.sayso"
    save_model(ENCODER_ONLY, other_path)
    for command in ["teach"], ["teach", write_corpus("seven")], ["adjust", other_path]:
        model_path.write_bytes(original)
        with pytest.raises(SaysoError, match=r"lose the keywords .*window.*--force"):
            invoke_cli(*command, "-o", model_path)
        assert model_path.read_bytes() == original
        invoke_cli(*command, "-o", model_path, "--force")
        assert "window" not in load_model(model_path).words


def test_teach_replaces_an_enrolled_model_but_not_a_trained_one(model, model_path, write_corpus):
    command = "teach", write_corpus("seven", "window"), "-o", model_path
    assert invoke_cli(*command, "--size", "small").exit_code == 0
    save_model(replace(model, teachable=replace(model.teachable, encoder_id=1)), model_path)
    with pytest.raises(SaysoError, match="trained keywords"):
        invoke_cli(*command)


def test_dropping_keywords_from_a_backup_requires_force(teacher, tmp_path):
    path, data, empty = tmp_path / "words", teacher.export_words(), teacher.export_words()[:8]
    for content in empty, data, data:
        save_enrolled_keywords(content, path)
    other_encoder = data[:4] + bytes(4) + data[8:]
    for content in empty, other_encoder:
        with pytest.raises(SaysoError, match="lose the keywords seven, window"):
            save_enrolled_keywords(content, path)
    assert load_enrolled_keywords(path) == data
    save_enrolled_keywords(empty, path, force=True)
    assert load_enrolled_keywords(path) == empty


def test_concurrent_updates_of_one_model_are_serialized(model_path, write_corpus, monkeypatch):
    corpora, barrier = [write_corpus("kitchen"), write_corpus("banana")], threading.Barrier(3)

    def save_after_barrier(*arguments):
        """Without a lock, all three commands read the model before any of them writes it."""
        with suppress(threading.BrokenBarrierError):
            barrier.wait(timeout=1)
        save_model(*arguments)

    monkeypatch.setattr(file, "save_model", save_after_barrier)
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(run_teach, corpus, model_path, model_path) for corpus in corpora]
        futures.append(pool.submit(run_adjust, model_path, model_path, forget=["seven"]))
    assert [future.exception() for future in futures] == [None] * 3
    assert set(load_model(model_path).known_words) == {"window", "kitchen", "banana"}


def test_removing_the_wake_word_requires_a_new_wake_setting(model, model_path):
    save_model(model.adjusted(wake="seven"), model_path)
    command = "adjust", model_path, "-o", model_path
    for options in [], ["--wake", "seven"]:
        with pytest.raises(UsageError, match="is the wake word"):
            invoke_cli(*command, "--forget", "SEVEN", *options)
    invoke_cli(*command, "--forget", "seven", "--wake", "")
    assert load_model(model_path).wake is None
    with pytest.raises(UsageError, match="wake word 'seven' is not one of the words: window"):
        invoke_cli(*command, "--wake", "seven")


def test_removed_keyword_is_reenrolled_in_another_letter_case(model, write_corpus):
    record = Record((TrainingUtterance("seven", None, "seven/a.wav", "0", "template"),))
    base = replace(model.adjusted(word_sensitivities={"seven": 70}), training=record)
    result = teach(write_corpus("Seven"), base=remove_keyword(base, "seven")).model
    assert (result.known_words, result.word_sensitivities) == (("Seven", "window"), {"Seven": 70})


def test_model_at_the_keyword_limit_reenrolls_a_removed_keyword(model, write_corpus):
    words = (*map(str, range(MAX_KEYWORDS - 2)), *model.words)
    base = remove_keyword(reorder_keywords(model, words), "seven")
    result = teach(write_corpus("seven"), base=base).model
    assert result.words == words
    assert tuple(recognize(result, make_speech(w, 4)).word for w in model.words) == model.words
    with pytest.raises(UsageError, match="limit"):
        teach(write_corpus("kitchen"), base=base)


def test_keywords_already_in_the_model_are_not_merged_again(teacher, model):
    second = Teacher(model)
    second.import_words(teacher.export_words())
    assert second.export_model().id == model.id


@pytest.mark.parametrize("outlier_index", range(3))
def test_outlier_is_the_rejected_utterance_at_any_index(outlier_index):
    utterances = make_utterances("window")
    outlier_clip = utterances[outlier_index][0]
    utterances[outlier_index] = outlier_clip, make_speech("sausages")
    summary = enroll_corpus(Teacher(ENCODER_ONLY), utterances, {})
    assert [rejection.clip for rejection in summary.rejections] == [outlier_clip]


def test_teach_inherits_the_board_of_its_base(write_corpus):
    corpus = write_corpus("kitchen")
    for name in "microbit", "custom":
        base = replace(ENCODER_ONLY, training=Record(board=name))
        assert teach(corpus, base=base).model.training.board == name
    too_large = replace(load_encoder_only_model("large"), training=Record(board="microbit"))
    with pytest.raises(SaysoError, match="does not fit microbit"):
        teach(corpus, base=too_large)
