"""Background speech and noise, held as chunks in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sayso.audio import RATE, Samples, stream_audio
from sayso.base.limits import MAX_BACKGROUND_HOURS
from sayso.base.progress import CORE_COUNT, map_on_all_cores, track_progress

CHUNK_SECONDS = 20
_SHORT_FILE_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class Recording:
    """A background file. `chunks` is None if the files together exceed the limit."""

    path: Path
    rate: int
    sample_count: int
    chunks: list[Samples] | None

    def iter_blocks(self) -> Iterator[Samples]:
        """Iterate over the audio, decoding it again only if it is not in memory."""
        return stream_audio(self.path, self.rate) if self.chunks is None else iter(self.chunks)


def read_background(
    files: Sequence[Path], random: np.random.Generator, rate: int = RATE
) -> list[Samples]:
    """Return `files` as chunks of up to 20 s, or a reservoir sample if they exceed the limit."""
    return read_recordings(files, random, rate)[0]


def read_recordings(
    files: Sequence[Path], random: np.random.Generator, rate: int = RATE
) -> tuple[list[Samples], list[Recording]]:
    """Return the chunks of `read_background`, and a `Recording` for each of `files`."""
    capacity = MAX_BACKGROUND_HOURS * 3600 // CHUNK_SECONDS
    reservoir: list[Samples] = []
    extents = []
    stored_samples = chunk_count = 0
    for path, chunks in zip(files, _read_files_in_chunks(files, rate), strict=True):
        start, length = chunk_count, 0
        for chunk in chunks:
            chunk_count += 1
            length += len(chunk)
            if stored_samples < capacity * CHUNK_SECONDS * rate:
                reservoir.append(chunk)
                stored_samples += len(chunk)
            elif (slot := random.integers(chunk_count)) < len(reservoir):
                reservoir[slot] = chunk
        extents.append((path, length, slice(start, chunk_count)))
    is_complete = chunk_count == len(reservoir)
    return reservoir, [
        Recording(path, rate, n, reservoir[span] if is_complete else None)
        for path, n, span in extents
    ]


def _read_files_in_chunks(files: Sequence[Path], rate: int) -> Iterator[Iterator[Samples]]:
    def preload_short_file(path: Path) -> Iterator[Samples]:
        chunks = _read_chunks(path, rate)
        return iter(list(chunks)) if path.stat().st_size < _SHORT_FILE_BYTES else chunks

    batch_size = 8 * CORE_COUNT
    for start in track_progress(range(0, len(files), batch_size), "Reading background"):
        yield from map_on_all_cores(preload_short_file, files[start : start + batch_size])


def _read_chunks(path: Path, rate: int) -> Iterator[Samples]:
    buffer, size = np.empty(0, np.int16), CHUNK_SECONDS * rate
    for block in stream_audio(path, rate):
        buffer = np.concatenate([buffer, block])
        while len(buffer) >= size:
            yield buffer[:size].copy()
            buffer = buffer[size:]
    if len(buffer):
        yield buffer.copy()
