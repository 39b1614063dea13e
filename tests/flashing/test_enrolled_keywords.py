"""Enrolled keywords across flashing, with a mock board that speaks the enrollment protocol."""

import base64
import struct
import zlib
from types import SimpleNamespace

import pytest

from sayso.base.errors import SaysoError
from sayso.engine.binding import lib
from sayso.engine.teacher import Teacher
from sayso.enrollment.board import teaching_board
from sayso.enrollment.encoder_models import load_encoder_only_model
from sayso.enrollment.session import enroll_corpus
from sayso.flashing import drives, flash, programming, verification
from sayso.model.enrolled import load_enrolled_keywords
from sayso.targets.boards import get_board
from sayso.toolchain.firmware import create_enrollment_app
from support.board_server import serve_connections
from support.speech import make_utterances
from support.utterances import invoke_cli

ENCODER_ONLY = load_encoder_only_model("medium")
INFO, READ = 1, 9


@pytest.fixture
def board():
    """A mock board with the enrolled keyword "seven"."""
    board = SimpleNamespace(teacher=Teacher(ENCODER_ONLY), status=lib.SAYSO_OK)
    enroll_corpus(board.teacher, make_utterances("seven"), {})

    def handle_connection(uart):
        for line in uart.makefile("rb"):
            if not line.startswith(b"teach "):
                continue
            opcode, tag, argument = struct.unpack_from("<BBH", base64.b64decode(line[6:]))
            data = board.teacher.export_words()[argument:][:256] if opcode == READ else b""
            status = board.status if opcode == INFO else 0
            text = b"reply " + base64.b64encode(bytes([opcode, tag, status, 0, 0, 0, 0]) + data)
            uart.sendall(b"%s *%04x\r\n" % (text, zlib.crc32(text) & 0xFFFF))

    with serve_connections(handle_connection) as board.url:
        yield board


@pytest.fixture
def flash_board(board, tmp_path, monkeypatch):
    """A function that flashes a model to `board`, with the build and the drive mocked."""
    (tmp_path / "DETAILS.TXT").touch()
    (tmp_path / "MICROBIT.HTM").touch()
    firmware = SimpleNamespace(hex=None, flash_bytes=0, ram_bytes=0, has_model_store=False)
    monkeypatch.setattr(programming, "build", lambda *_, **__: firmware)
    monkeypatch.setattr(verification, "verify_model_id", lambda *_: None)

    def flash_model(model, erase_chip=False):
        def program_chip(*_):
            if erase_chip:
                board.teacher = Teacher(model)

        monkeypatch.setattr(drives, "copy_to_drive", program_chip)
        app, notes = create_enrollment_app(get_board("microbit"), model), []
        options = {"app": app, "port": board.url, "drive": tmp_path, "on_note": notes.append}
        return flash(model, "microbit", **options), "\n".join(notes)

    return flash_model


def test_flash_backs_up_keywords_before_erasing_them(board, flash_board):
    expected = board.teacher.export_words()
    result, notes = flash_board(ENCODER_ONLY, erase_chip=True)
    assert str(result.backup_path) in notes
    assert flash_board(ENCODER_ONLY)[0].backup_path is None
    assert load_enrolled_keywords(result.backup_path) == expected


def test_keywords_of_another_encoder_are_saved_and_not_overwritten(board, tmp_path):
    board.status, path = lib.SAYSO_WRONG_ENCODER, tmp_path / "words"
    assert "another encoder" in invoke_cli("words", "--port", board.url, "--save", path).stderr
    assert load_enrolled_keywords(path) == board.teacher.export_words()
    with pytest.raises(SaysoError, match="another encoder"), teaching_board(board.url) as client:
        client.enroll_utterances(make_utterances("window"))


def test_words_command_lists_a_recovered_store_with_a_warning(board):
    board.status = lib.SAYSO_RECOVERED
    result = invoke_cli("words", "--port", board.url)
    assert "seven" in result.stdout
    assert "the last valid one was loaded" in result.stderr


def test_flash_proceeds_with_a_corrupt_store(board, flash_board):
    board.teacher, board.status = Teacher(ENCODER_ONLY), lib.SAYSO_DAMAGED
    result, notes = flash_board(ENCODER_ONLY)
    assert result.backup_path is None
    assert "corrupt" in notes
