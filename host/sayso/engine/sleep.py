"""The sleep of `sayso_sleep.h` on the host, for measuring it."""

from sayso.audio import RATE, Samples
from sayso.engine.binding import count_hop_samples, ffi, lib, to_audio_pointer
from sayso.engine.recognizer import Recognizer, Result
from sayso.model import Model


def spot_with_sleep(model: Model, samples: Samples, rate: int = RATE) -> tuple[list[Result], float]:
    """Return the commands in `samples`, and the fraction of 20 ms blocks that were pushed."""
    recognizer, state = Recognizer(model, rate), ffi.new("sayso_sleep_state *")
    size, commands, pushed_samples = count_hop_samples(rate), [], 0
    for end in range(size, len(samples) + 1, size):
        block = to_audio_pointer(samples[end - size : end])
        count = lib.sayso_count_blocks_to_push(state, recognizer.engine, block, size, rate // RATE)
        commands += recognizer.push(samples[end - count * size : end])
        pushed_samples += count * size
    return commands + recognizer.finish(), pushed_samples / len(samples)
