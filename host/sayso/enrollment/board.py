"""Client for a board's enrollment firmware. `docs/teaching.md` specifies the protocol."""

import base64
import enum
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count

import serial

from sayso.audio import Samples
from sayso.base.errors import SaysoError, UsageError
from sayso.base.keywords import normalize_keyword, to_match_key
from sayso.engine.binding import lib
from sayso.engine.teacher import ENROLLMENT_STATUSES, EnrollmentResult, get_error_message
from sayso.enrollment.session import EnrollmentSummary, Utterances, enroll_corpus
from sayso.link.line import LinkError, open_port
from sayso.link.listening.client import BAUD, ListeningClient
from sayso.link.listening.reports import Reply, Report
from sayso.model.definition import match_keyword
from sayso.model.enrolled import HEADER_BYTES, parse_enrolled_templates

_CHUNK_BYTES = 256
_MAX_BYTES = 0xFFFF
_REQUEST = struct.Struct("<BBH")
_REPLY = struct.Struct("<BBbBBBb")


class _Op(enum.IntEnum):
    ABOUT = 1
    TEACH = 2
    POLL = 3
    STOP = 4
    BEGIN = 5
    HEAR = 6
    END = 7
    FORGET = 8
    READ = 9
    OFFER = 10
    IMPORT = 11
    SAVE = 12
    RECALL = 13


@dataclass(frozen=True)
class EnrolledKeyword:
    number: int
    word: str
    takes: int
    templates: int


@dataclass(frozen=True)
class _Response:
    status: int
    utterance_count: int
    result: EnrollmentResult | None
    data: bytes


class EnrollmentClient:
    """A board's enrolled keywords. Every method that changes them also saves them to flash."""

    def __init__(self, port: serial.SerialBase, timeout_seconds: float | None = None) -> None:
        """`timeout_seconds` overrides the default timeout, for the first request only."""
        self._client = ListeningClient(port, "the firmware from `sayso flash --app teach`")
        self.name = self._client.name
        self._tags = count()
        info = self._send_request(_Op.ABOUT, timeout_seconds=timeout_seconds)
        self._first_id, self.has_microphone = info.data[:2].ljust(2, b"\0")
        self._store_status = info.status

    @property
    def is_store_loaded(self) -> bool:
        return self._store_status in (lib.SAYSO_OK, lib.SAYSO_RECOVERED)

    @property
    def store_warning(self) -> str | None:
        """The reason that the board did not load its latest save, or None if it did."""
        status = self._store_status
        return f"{self.name}: {get_error_message(status)}." if status else None

    def words(self) -> list[EnrolledKeyword]:
        self._require_readable_store()
        return self.parse_keywords(self.export_words())

    def parse_keywords(self, data: bytes) -> list[EnrolledKeyword]:
        """Return the keywords of the exported `data`, with the IDs that this board gives them."""
        templates = parse_enrolled_templates(data)
        slots = sorted({template.slot for template in templates})
        groups = ([template for template in templates if template.slot == slot] for slot in slots)
        return [
            EnrolledKeyword(
                self._first_id + group[0].slot,
                group[0].name or f"word {self._first_id + group[0].slot}",
                sum(template.takes for template in group),
                len(group),
            )
            for group in groups
        ]

    def get_keyword_name(self, word: int) -> str | None:
        return next((entry.word for entry in self.words() if entry.number == word), None)

    def export_words(self) -> bytes:
        """Return the stored keywords, even those of another encoder if the board sends them."""
        words = b""
        while len(words) < _MAX_BYTES and (data := self._send_request(_Op.READ, len(words)).data):
            words += data
        if len(words) <= HEADER_BYTES:  # Older firmware sends an empty export if loading failed.
            self._require_readable_store()
        return words

    def import_words(self, words: bytes) -> None:
        """Replace the board's keywords with `words`. After an error it keeps the previous ones."""
        try:
            for offset in range(0, min(len(words), _MAX_BYTES), _CHUNK_BYTES):
                self._execute_request(_Op.OFFER, offset, words[offset : offset + _CHUNK_BYTES])
            self._execute_request(_Op.IMPORT, len(words))
            self._save_words()
        except LinkError:
            raise
        except SaysoError:
            self.reload_words()
            raise

    def forget(self, word: str | None) -> None:
        """Delete the keyword `word`, or all keywords if it is None."""
        if word is None:
            self._delete_ids({lib.SAYSO_ALL_WORDS})
        else:
            self.delete_keywords([word])

    def delete_keywords(self, keywords: Iterable[str]) -> None:
        """Delete all of `keywords` in one save, or none if the board lacks one of them."""
        self._delete_ids(find_keyword_ids(self.words(), keywords))

    def reload_words(self) -> None:
        """Reload the keywords from flash, as a restart does."""
        self._store_status = self._send_request(_Op.RECALL).status

    def enroll_utterances(self, utterances: Utterances) -> EnrollmentSummary:
        result = enroll_corpus(self, utterances, self._get_keyword_ids())
        self._save_words()
        return result

    def enroll_from_microphone(
        self, keyword: str, utterance_count: int
    ) -> Iterator[EnrollmentResult]:
        """Enroll `keyword`, yielding each utterance's result until the session ends."""
        if not self.has_microphone:
            raise UsageError(f"{self.name}: the board has no microphone; give a corpus to teach it")
        keyword = normalize_keyword(keyword)
        keyword_id = self._get_keyword_ids().get(to_match_key(keyword), lib.SAYSO_NO_WORD)
        if self.start_enrollment(keyword_id, keyword, utterance_count) < 0:
            raise SaysoError(f"{self.name}: {get_error_message(lib.SAYSO_NO_ROOM)}")
        seen_count, result = 0, None
        try:
            while not result or result.remaining_utterances:
                response = self._execute_request(_Op.POLL)
                if response.result and response.utterance_count != seen_count:
                    seen_count, result = response.utterance_count, response.result
                    if result.status in ("no room", "no word"):
                        raise SaysoError(f'{self.name}: "{keyword}" not enrolled: {result.status}')
                    yield result
        finally:
            with suppress(LinkError):
                self._send_request(_Op.STOP)

    def start_enrollment(self, word: int, name: str, utterance_count: int) -> int:
        return self._send_request(_Op.TEACH, word, bytes([utterance_count]) + name.encode()).status

    def process_recording(
        self, samples: Samples, check_confusable: bool = True
    ) -> EnrollmentResult | None:
        self._execute_request(_Op.BEGIN, not check_confusable)
        audio = samples.astype("<i2").tobytes()
        for offset in range(0, len(audio), _CHUNK_BYTES):
            self._execute_request(_Op.HEAR, 0, audio[offset : offset + _CHUNK_BYTES])
        return self._execute_request(_Op.END).result

    def discard_keyword(self, word: int) -> None:
        """Delete the keyword ID `word` from RAM only."""
        self._execute_request(_Op.FORGET, word)

    def _delete_ids(self, keyword_ids: set[int]) -> None:
        for keyword_id in keyword_ids:
            self.discard_keyword(keyword_id)
        if keyword_ids:
            self._save_words()

    def _get_keyword_ids(self) -> dict[str, int]:
        return {to_match_key(entry.word): entry.number for entry in self.words()}

    def _require_readable_store(self) -> None:
        if not self.is_store_loaded:
            raise SaysoError(
                f"{self.name}: {get_error_message(self._store_status)}. Flash their base model, "
                "or copy them with `sayso words --save` and delete them with `--forget-all`"
            )

    def _save_words(self) -> None:
        self._execute_request(_Op.SAVE)
        self._store_status = lib.SAYSO_OK

    def _execute_request(self, opcode: int, argument: int = 0, data: bytes = b"") -> _Response:
        response = self._send_request(opcode, argument, data)
        if response.status:
            raise SaysoError(f"{self.name}: {get_error_message(response.status)}")
        return response

    def _send_request(
        self,
        opcode: int,
        argument: int = 0,
        data: bytes = b"",
        timeout_seconds: float | None = None,
    ) -> _Response:
        body = _REQUEST.pack(opcode, next(self._tags) % 256, argument & 0xFFFF) + data

        def parse_response(report: Report | None) -> _Response | None:
            reply = report.body if isinstance(report, Reply) else b""
            if len(reply) < _REPLY.size or reply[:2] != body[:2]:
                return None
            *_, status, utterance_count, code, remaining, competitor = _REPLY.unpack_from(reply)
            has_result = utterance_count and code < len(ENROLLMENT_STATUSES)
            result = (
                EnrollmentResult(ENROLLMENT_STATUSES[code], remaining, competitor)
                if has_result
                else None
            )
            return _Response(status, utterance_count, result, reply[_REPLY.size :])

        frame = body + zlib.crc32(body).to_bytes(4, "little")
        return self._client.request_reply(
            f"teach {base64.b64encode(frame).decode()}", parse_response, timeout_seconds
        )


def find_keyword_ids(entries: list[EnrolledKeyword], keywords: Iterable[str]) -> set[int]:
    """Return the IDs of `keywords`. Raise UsageError if one of them is not in `entries`."""
    keyword_ids = {entry.word: entry.number for entry in entries}
    return {keyword_ids[match_keyword(tuple(keyword_ids), keyword)] for keyword in keywords}


@contextmanager
def teaching_board(port: str, baud: int = BAUD) -> Iterator[EnrollmentClient]:
    with open_port(port, baud) as line:
        yield EnrollmentClient(line)
