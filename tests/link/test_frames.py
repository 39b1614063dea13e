"""Both frame parsers, fuzzed. For a long run: SAYSO_FUZZ_ROUNDS=500 pytest THIS_FILE."""

import os
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.link.emulator import run_until_exit
from sayso.link.frames import MAX_BODY_BYTES, FrameReader, encode_frame
from support.harness import get_native_firmware

ROUNDS = int(os.environ.get("SAYSO_FUZZ_ROUNDS", 3))
MAX_REQUEST_BYTES = 6 + 2 * 256
CORRUPT_FRAME_REPLY = b"\xff\x00\x01"

special_bytes = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\x00a"), max_size=40).map(bytes)
noise = special_bytes | st.binary(max_size=200)
bodies = noise.filter(len)


def test_frame_encoding_matches_the_protocol_documentation():
    assert encode_frame(b"\x01\xc0").hex(" ") == "c0 01 db dc 0e e1 a6 c3 c0"


@given(st.lists(st.tuples(noise, bodies)), st.integers(1, 50))
def test_reader_decodes_frames_between_noise_for_any_chunk_size(sent, size):
    stream = b"".join(garbage + encode_frame(body) for garbage, body in sent)
    reader = FrameReader()
    decoded = [body for i in range(0, len(stream), size) for body in reader.feed(stream[i:][:size])]
    assert [body for body in decoded if body is not None] == [body for _, body in sent]


@given(bodies, st.data())
def test_reader_rejects_a_bit_error_or_a_dropped_byte(body, data):
    frame = encode_frame(body)
    i = data.draw(st.integers(1, len(frame) - 2))
    flipped = bytes([frame[i] ^ 1 << data.draw(st.integers(0, 7))])
    for replacement in (flipped, b""):
        assert set(FrameReader().feed(frame[:i] + replacement + frame[i + 1 :])) == {None}


@pytest.mark.parametrize("filler", [b"a", b"\xc0"])
def test_reader_enforces_the_maximum_body_length(filler):
    max_body = filler * MAX_BODY_BYTES
    reader = FrameReader()
    stream = encode_frame(max_body) + encode_frame(max_body * 3) + encode_frame(max_body + filler)
    decoded = [body for byte in stream for body in reader.feed(bytes([byte]))]
    assert decoded == [max_body, None, None]


def _generate_fuzz_stream(rng):
    """Return valid, malformed, oversized and corrupt requests, interleaved with noise."""
    stream = bytearray()
    position = 0
    for _ in range(1500):
        samples = rng.choice([0, 1, 7, 160, 255, 256, 257, 700])
        full_scale = b"".join(rng.choices([b"\xff\x7f", b"\x00\x80"], k=samples))
        audio = rng.choice([rng.randbytes(2 * samples), bytes(2 * samples), full_scale])
        if rng.random() < 0.7:
            body = struct.pack("<BBI", 3, rng.randrange(256), position) + audio
        else:
            kind = rng.choice([0, 1, 1, 2, 3, 4, 5, 0x7F, 0x81, 0xFF])
            body = bytes([kind]) + rng.randbytes(rng.choice([0, 1, 1, 2, 2, 5, 6, 9]))
        frame = bytearray(encode_frame(body))
        if rng.random() < 0.3:
            i = rng.randrange(len(frame))
            inserted = rng.choices(b"\xc0\xdb\xdc\xdd\x00", k=rng.randrange(3))
            frame[i : i + rng.randrange(3)] = inserted
        stream += frame
        if body in FrameReader().feed(bytes(frame)):
            is_audio = body[0] == 3 and len(body) == 6 + 2 * samples <= MAX_REQUEST_BYTES
            position = 0 if body[0] == 2 == len(body) else position + samples * is_audio
    return bytes(stream)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_firmware_and_host_parsers_agree_on_a_fuzzed_stream(seed):
    stream = _generate_fuzz_stream(random.Random(seed))
    replies = FrameReader().feed(run_until_exit(get_native_firmware(), stream))
    requests = [
        body if body and len(body) <= MAX_REQUEST_BYTES else None
        for body in FrameReader().feed(stream)
    ]
    expecting_reply = [body for body in requests if body is None or body[0] < 0x80]
    assert len(replies) == len(expecting_reply)
    for request, reply in zip(expecting_reply, replies, strict=True):
        assert (reply == CORRUPT_FRAME_REPLY) == (request is None)
        if request:
            assert reply[0] in (request[0] | 0x80, 0xFF)
            assert reply[1:2] == (request[1:2] or b"\0")
    positions = [int.from_bytes(reply[2:6], "little") for reply in replies if reply[0] == 0x83]
    assert max(positions) > 1000, "the fuzzing never reached the engine"
