"""Input from the computer's microphone, an optional extra."""

import queue
import re
from collections.abc import Generator, Iterator
from typing import Any

from sayso.audio import RATE, Samples, resample_blocks
from sayso.audio.samples import Signal, mix_to_mono
from sayso.base.errors import SaysoError
from sayso.base.tools import get_extra_hint, get_install_hint

_BLOCK_SECONDS = 0.04
_TIMEOUT_SECONDS = 5


def stream_host_microphone(
    device: str | None = None, rate: int = RATE
) -> Generator[Samples, None, None]:
    """Yield blocks indefinitely from the default input or `device`, an index or part of a name."""
    try:
        import sounddevice
    except ImportError as error:
        raise SaysoError(
            f"for the computer's microphone, {get_extra_hint('microphone')}"
        ) from error
    except OSError as error:  # The Linux wheels do not bundle PortAudio.
        raise SaysoError(
            f"a microphone needs PortAudio; {get_install_hint('portaudio')}"
        ) from error
    block_queue: queue.SimpleQueue[Signal | None] = queue.SimpleQueue()

    def enqueue_block(block: Signal, _frames: int, _time: Any, status: Any) -> None:
        block_queue.put(None if status.input_overflow else block.copy())

    try:
        device_id = _find_device_index(sounddevice, device) if device else None
        # Many devices offer only their native rate; some have the microphone on the right channel.
        device_info = sounddevice.query_devices(device_id, "input")
        native_rate = round(device_info["default_samplerate"])
        with sounddevice.InputStream(
            device=device_id,
            samplerate=native_rate,
            channels=min(device_info["max_input_channels"], 2),
            blocksize=round(native_rate * _BLOCK_SECONDS),
            dtype="float32",
            callback=enqueue_block,
        ):
            mono = (mix_to_mono(block, native_rate) for block in _dequeue_blocks(block_queue))
            yield from resample_blocks(mono, native_rate, rate)
    except (sounddevice.PortAudioError, ValueError) as error:
        raise SaysoError(
            f"cannot open a microphone ({error}); `python -m sounddevice` lists the devices"
        ) from error


def _find_device_index(sounddevice: Any, query: str) -> int:
    """Return the index of the input that `query` selects, by sounddevice's matching rules.

    PortAudio lists a device once per host API. sounddevice rejects such duplicates, whereas this
    function prefers the default host API.
    """
    if query.isdecimal():
        return int(query)
    pattern = re.compile(".*".join(map(re.escape, query.split())), re.IGNORECASE | re.DOTALL)
    matches, exact_matches = [], []
    for index, device in enumerate(sounddevice.query_devices()):
        host_api = device["hostapi"]
        label = f"{device['name']}, {sounddevice.query_hostapis(host_api)['name']}"
        if device["max_input_channels"] > 0 and pattern.search(label):
            matches.append((host_api, index, label))
            if query.lower() in (device["name"].lower(), label.lower()):
                exact_matches.append(matches[-1])
    if not matches:
        raise ValueError(f'no input device matches "{query}"')
    candidates = exact_matches or matches
    host_apis = {host_api for host_api, _, _ in candidates}
    default_api = sounddevice.default.hostapi
    selected_api = default_api if default_api in host_apis else min(host_apis)
    labels = {index: label for host_api, index, label in candidates if host_api == selected_api}
    if len(labels) > 1:
        listing = "; ".join(f"{index} for {label}" for index, label in labels.items())
        raise SaysoError(f'"{query}" matches several input devices; give --device {listing}')
    return next(iter(labels))


def _dequeue_blocks(block_queue: queue.SimpleQueue[Signal | None]) -> Iterator[Signal]:
    started = False
    while True:
        try:
            block = block_queue.get(timeout=_TIMEOUT_SECONDS)
        except queue.Empty:
            raise SaysoError("the microphone stopped sending audio; is it unplugged?") from None
        if block is not None:
            started = True
            yield block
        elif started:  # Drivers often report an overflow as they start.
            raise SaysoError("the input buffer overflowed and lost audio; close other programs")
