"""`sayso flash --model-only`, on an emulated micro:bit that runs the enrollment firmware."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from sayso.base.errors import SaysoError, UsageError
from sayso.engine.teacher import Teacher
from sayso.enrollment.board import EnrollmentClient
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.enrollment.session import enroll_corpus
from sayso.flashing import model_update, update_model
from sayso.link import service
from sayso.link.emulator import start_emulator
from sayso.link.line import LinkError
from sayso.link.service import ServiceClient
from sayso.model import Teachable
from sayso.model.file import save_model
from sayso.targets.boards import get_board
from sayso.toolchain.firmware import build, create_enrollment_app
from support.random_models import create_tuned_model
from support.speech import make_utterances
from support.utterances import invoke_cli

ENCODER_ONLY = load_encoder_only_model("medium")
OTHER_ENCODER = replace(create_tuned_model(width=16, outputs=32), teachable=Teachable(1, 500, 2000))


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    board = get_board("microbit")
    app = create_enrollment_app(board, ENCODER_ONLY)
    return build(ENCODER_ONLY, board, tmp_path_factory.mktemp("microbit"), app, service=True)


@pytest.fixture
def port(firmware, slow_link, monkeypatch):
    """A running board, which every connection reaches."""
    with start_emulator(firmware) as port:
        monkeypatch.setattr(service, "open_port", lambda *_: nullcontext(port))
        yield port


def get_model_id(port):
    return ServiceClient(port).describe_firmware().model_id


def enroll_on_host(keyword):
    teacher = Teacher(ENCODER_ONLY)
    enroll_corpus(teacher, make_utterances(keyword, count=2), {})
    return teacher


def test_update_keeps_taught_words_while_the_encoder_is_the_same(port, tmp_path):
    taught = enroll_on_host("stop").export_words()
    EnrollmentClient(port).import_words(taught)
    model = enroll_on_host("louder").export_model()
    save_model(model, tmp_path / "new.sayso")
    output = invoke_cli("flash", tmp_path / "new.sayso", "--port", "mock", "--model-only").stdout
    assert f"Replaced model {ENCODER_ONLY.id:08x}" in output
    assert get_model_id(port) == model.id
    assert [(item.number, item.word) for item in EnrollmentClient(port).words()] == [(1, "stop")]

    notes = []
    update = update_model(OTHER_ENCODER, "mock", on_note=notes.append)
    assert "encoder" in notes[-1]
    assert update.backup_path.read_bytes().startswith(taught)
    assert not EnrollmentClient(port).is_store_loaded

    update_model(ENCODER_ONLY, "mock")
    assert EnrollmentClient(port).export_words() == taught


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (replace(OTHER_ENCODER, teachable=None), "cannot be taught"),
        (create_tuned_model(width=128, blocks=7), "takes 1.*bytes, and the model store .* holds"),
        (
            replace(
                create_tuned_model([*map(str, range(100))], width=16, length=16, outputs=32),
                teachable=OTHER_ENCODER.teachable,
            ),
            "keeps model .* more RAM",
        ),
    ],
    ids=["not teachable", "flash", "RAM"],
)
def test_rejected_model_leaves_the_old_one_running(port, model, cause):
    with pytest.raises(SaysoError, match=cause):
        update_model(model, "mock")
    assert get_model_id(port) == ENCODER_ONLY.id
    assert EnrollmentClient(port).words() == []


def test_update_survives_lost_and_truncated_requests(port, monkeypatch):
    write, request_count = port.write, 0

    def write_unreliably(data):
        nonlocal request_count
        request_count += 1
        return write(data[:100] if request_count != 9 else b"")

    monkeypatch.setattr(port, "write", write_unreliably)
    update_model(OTHER_ENCODER, "mock")
    assert get_model_id(port) == OTHER_ENCODER.id


def test_disconnection_during_the_transfer_leaves_the_old_model(port, monkeypatch):
    write, sent = port.write, bytearray()

    def write_until_unplugged(data):
        sent.extend(data)
        if len(sent) > 1500:
            raise OSError("unplugged")
        return write(data)

    with monkeypatch.context() as patch, pytest.raises(LinkError, match="keeps its old model"):
        patch.setattr(port, "write", write_until_unplugged)
        update_model(OTHER_ENCODER, "mock")
    assert get_model_id(port) == ENCODER_ONLY.id


@pytest.mark.parametrize("is_same_release", [True, False])
def test_update_stores_a_known_answer_only_for_the_same_engine(port, is_same_release, monkeypatch):
    if not is_same_release:
        monkeypatch.setattr(model_update, "compute_engine_checksum", lambda: 1)
    monkeypatch.setattr(service, "TEST_SECONDS", 0)
    update_model(OTHER_ENCODER, "mock")
    result = ServiceClient(port).run_diagnostics()
    assert result.expected_answer == (result.answer if is_same_release else 0)
    assert result.answer != 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "needs the board's serial port"), (["--port=a", "--app=hil"], "omit")],
)
def test_model_only_rejects_conflicting_options(options, cause):
    with pytest.raises(UsageError, match=cause):
        invoke_cli("flash", "words.sayso", "--model-only", *options)
