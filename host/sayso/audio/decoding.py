"""Audio decoding with FFmpeg, through PyAV. A file is decoded completely or rejected.

FFmpeg skips the corrupt parts of a file. Sayso would then train on partial keywords, so this module
also checks that nothing was skipped.
"""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import av.logging
import numpy as np

from sayso.audio.samples import Signal
from sayso.base import limits
from sayso.base.errors import SaysoError

_OPTIONS = {
    # The whitelists exclude playlists, and protocols that could open another file or a URL.
    "format_whitelist": "wav,w64,aiff,au,caf,flac,ogg,mp3,aac,mov,matroska,amr,asf",
    "protocol_whitelist": "none",
    "max_size": "65536",  # This is a WAV packet's size. Small packets are several times slower.
}
_BLOCK_SAMPLES = 1 << 18
_LENGTH_TOLERANCE_SECONDS = 0.05
_TAIL_BYTES = 1 << 20
# FFmpeg reads concatenated Ogg, MP3 and WebM files completely, but loses audio in these formats.
_FILE_MAGIC = re.compile(rb"(?s)R(IFF|F64)....WAVE|FORM....AIF|riff\x2e\x91|caff\0\1|\0\0\0.ftyp")
_FLAC_MAGIC = b"fLaC\0\0\0\x22"
# A program that writes WAV to a pipe states about 2 or 4 GiB, as it cannot know the size.
_WAV_SIZE_PLACEHOLDER = 0x7F000000
_WAV_CHUNK_OR_END = re.compile(rb"(?s)[\w ]{4}|ID3.|TAG.|.{0,3}")

_CORRUPT = "the file is truncated or corrupt; copy or record it again"
_CONCATENATED = "several files are concatenated; keep them as separate files"
_NOT_AUDIO = "not an audio file, or its header is missing, truncated or corrupt"

# Some kinds of corruption show only in FFmpeg's log.
av.logging.set_level(av.logging.WARNING)
av.logging.set_skip_repeated(False)


class _DecodeError(Exception):
    """A decoding failure. The message holds the cause without the file name."""


class Block(NamedTuple):
    signal: Signal
    """The samples, with one column per channel."""
    rate: int
    float_pcm: bool
    """Whether the file stores floats, which may exceed full scale."""


def decode_audio(path: Path) -> Iterator[Block]:
    """Yield the audio of `path`. The content determines the format, not the extension."""
    try:
        with io.FileIO(path) as file:
            file.name = ""  # FFmpeg would treat any file named .mp3 as MPEG audio.
            yield from _Decoder(file).iter_blocks()
    except _DecodeError as error:
        raise SaysoError(f"{path}: {error}") from None
    except av.FFmpegError as error:
        raise SaysoError(f"{path}: {_CORRUPT}") from error
    except OSError as error:
        raise SaysoError(f"{path}: cannot read: {error.strerror}") from error


class _Decoder:
    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        if not self._size:
            raise _DecodeError("the file is empty")
        self._unfinished = _is_unfinished_wav(file, self._size)
        self._last_packet_position = 0
        file.seek(0)
        options = {**_OPTIONS, "ignore_length": str(int(self._unfinished))}
        with av.logging.Capture() as log:
            try:
                self._container = av.open(
                    file, "r", container_options=options, metadata_errors="ignore"
                )
                self._stream = self._container.streams.audio[0]
            except (av.FFmpegError, OSError, IndexError) as error:
                raise _DecodeError(_NOT_AUDIO) from error
        if not self._stream.codec_context:
            raise _DecodeError("Sayso has no decoder for this encoding; save it as 16-bit WAV")
        self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self._require_no_skips(log)
        estimated = any("Estimating duration" in message for _, _, message in log)
        stated = 0 if estimated or self._unfinished else self._stream.duration or 0
        self._stated_seconds = float(stated * (self._stream.time_base or 0))

    def iter_blocks(self) -> Iterator[Block]:
        frames = self._iter_frames()
        float_pcm = self._stream.codec_context.name.startswith("pcm_f")
        seconds = 0.0
        with self._container:
            while True:
                with av.logging.Capture() as log:
                    batch = _read_batch(frames)
                self._require_no_skips(log)
                if not batch:
                    break
                signal = _to_signal(batch)
                if not np.isfinite(signal).all():
                    raise _DecodeError("some samples are not numbers (NaN or infinity)")
                seconds += len(signal) / batch[0].rate
                yield Block(signal, batch[0].rate, float_pcm)
            self._require_complete(seconds)

    def _iter_frames(self) -> Iterator[av.AudioFrame]:
        first_shape = None
        undecodable = False
        flac = self._container.format.name == "flac"
        for packet in self._container.demux(self._stream):
            if packet.is_corrupt and not self._unfinished:
                raise _DecodeError(_CORRUPT)
            if flac and _FLAC_MAGIC in bytes(packet):
                raise _DecodeError(_CONCATENATED)
            self._last_packet_position = packet.pos or self._last_packet_position
            try:
                frames = self._stream.decode(packet)
            except av.InvalidDataError:
                if not self._stated_seconds:
                    raise
                frames, undecodable = [], True  # This is a tag or padding, unless audio follows.
            for frame in frames:
                if undecodable:
                    raise _DecodeError(_CORRUPT)
                shape = frame.rate, frame.layout.nb_channels, frame.format.name
                if first_shape is None:
                    _require_within_limits(*shape[:2])
                    first_shape = shape
                if shape != first_shape:
                    raise _DecodeError(_CONCATENATED)
                yield frame

    def _require_no_skips(self, log: list[tuple[int, str, str]]) -> None:
        """Raise if `log` shows that the Ogg or WebM demuxer skipped a corrupt part."""
        for level, source, _ in log:
            if level <= av.logging.ERROR and source in ("ogg", "matroska,webm"):
                raise _DecodeError(_CORRUPT)

    def _require_complete(self, seconds: float) -> None:
        if not seconds:
            raise _DecodeError("the file holds no samples")
        format_name = self._container.format.name
        self._file.seek(self._last_packet_position)
        tail = self._file.read(_TAIL_BYTES)
        excess = round(seconds - self._stated_seconds, 6) if self._stated_seconds else 0
        if _FILE_MAGIC.search(tail) or (format_name == "flac" and excess > 0):
            raise _DecodeError(_CONCATENATED)
        if excess < (0 if format_name == "flac" else -_LENGTH_TOLERANCE_SECONDS):
            raise _DecodeError(_CORRUPT)
        if format_name == "ogg" and len(tail) < _TAIL_BYTES and _has_truncated_page(tail):
            raise _DecodeError(_CORRUPT)


def _read_batch(frames: Iterator[av.AudioFrame]) -> list[av.AudioFrame]:
    batch, sample_count = [], 0
    while sample_count < _BLOCK_SAMPLES and (frame := next(frames, None)):
        batch.append(frame)
        sample_count += frame.samples
    return batch


def _to_signal(frames: list[av.AudioFrame]) -> Signal:
    """Convert `frames` to floats in one batch: per-frame scaling costs as much as decoding."""
    values = np.hstack([frame.to_ndarray() for frame in frames])
    channels = frames[0].layout.nb_channels
    values = values.T if frames[0].format.is_planar else values.reshape(-1, channels)
    scale = 1 if values.dtype.kind == "f" else 2 ** (8 * values.itemsize - 1)
    signal: Signal = values.astype(np.float32) / np.float32(scale)
    return signal - np.float32(1) if values.dtype.kind == "u" else signal


def _require_within_limits(rate: int, channels: int) -> None:
    if not limits.MIN_SAMPLE_RATE <= rate <= limits.MAX_SAMPLE_RATE:
        raise _DecodeError(
            f"the sample rate is {rate:,} Hz; "
            f"Sayso reads {limits.MIN_SAMPLE_RATE:,} to {limits.MAX_SAMPLE_RATE:,} Hz"
        )
    if channels > limits.MAX_CHANNELS:
        raise _DecodeError(f"{channels} channels; the limit is {limits.MAX_CHANNELS}")


def _is_unfinished_wav(file: io.FileIO, file_size: int) -> bool:
    """Return whether a WAV header's size is 0 or stale, as an interrupted recorder leaves it."""
    riff = file.read(12)
    if (riff[:4], riff[8:]) != (b"RIFF", b"WAVE"):
        return False
    while (chunk := file.read(8)) and _WAV_CHUNK_OR_END.fullmatch(chunk[:4]):
        size = int.from_bytes(chunk[4:], "little")
        end = file.seek(size + size % 2, os.SEEK_CUR)
        if chunk[:4] == b"data":
            if not 0 < size < _WAV_SIZE_PLACEHOLDER:
                return True
            if end > file_size + size % 2:
                raise _DecodeError(_CORRUPT)
            more_audio = not _WAV_CHUNK_OR_END.fullmatch(file.read(4))
            return more_audio and 8 + int.from_bytes(riff[4:8], "little") != file_size
    return False


def _has_truncated_page(ogg: bytes) -> bool:
    """Return whether the last page is cut. Byte 26 counts its segment lengths (RFC 3533)."""
    page = ogg[ogg.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
