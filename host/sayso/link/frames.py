"""Frames for a serial line: a body and its CRC-32, delimited as in SLIP (RFC 1055).

The firmware implementation is `firmware/link/frame.c`.
"""

import re
import zlib

DELIMITER = b"\xc0"
MAX_BODY_BYTES = 1024

_CRC_BYTES = 4
_MAX_ENCODED_BYTES = 2 * (MAX_BODY_BYTES + _CRC_BYTES)
_BAD_ESCAPE = re.compile(rb"\xdb(?![\xdc\xdd])")


def encode_frame(body: bytes) -> bytes:
    unescaped = body + _compute_crc(body)
    escaped = unescaped.replace(b"\xdb", b"\xdb\xdd").replace(DELIMITER, b"\xdb\xdc")
    return DELIMITER + escaped + DELIMITER


class FrameReader:
    """Incremental decoder that accepts arbitrary chunks of bytes in bounded memory."""

    def __init__(self) -> None:
        self._buffer = b""

    def feed(self, received: bytes) -> list[bytes | None]:
        """Return the body of each frame that `received` completes, or None for a corrupt frame."""
        *frames, remainder = (self._buffer + received).split(DELIMITER)
        # Keeping one byte over the limit is enough to reject the frame when it ends.
        self._buffer = remainder[: _MAX_ENCODED_BYTES + 1]
        return [_decode_frame(escaped) for escaped in frames if escaped]


def _decode_frame(escaped: bytes) -> bytes | None:
    if _BAD_ESCAPE.search(escaped):
        return None
    unescaped = escaped.replace(b"\xdb\xdc", DELIMITER).replace(b"\xdb\xdd", b"\xdb")
    body, crc = unescaped[:-_CRC_BYTES], unescaped[-_CRC_BYTES:]
    return body if 0 < len(body) <= MAX_BODY_BYTES and crc == _compute_crc(body) else None


def _compute_crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CRC_BYTES, "little")
