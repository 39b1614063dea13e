"""A Wyoming service on a free loopback port, and the library's client for it."""

from contextlib import asynccontextmanager
from dataclasses import fields

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.ping import Ping, Pong
from wyoming.wake import Detection

from sayso.engine import Result
from sayso.serving.server import start_server


@asynccontextmanager
async def run_service(model, tell=lambda message: None):
    """Yield the port."""
    server = await start_server(model, "127.0.0.1", 0, tell)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()


def connect_client(port):
    return AsyncTcpClient("127.0.0.1", port)


async def send_audio(client, samples, rate, chunk_samples=1024):
    """Send one stream of `samples[time]` or `samples[time, channel]`, and return the replies."""
    audio_format = rate, samples.itemsize, samples[0].size
    await client.write_event(AudioStart(*audio_format).event())
    for start in range(0, len(samples), chunk_samples):
        chunk = samples[start : start + chunk_samples].tobytes()
        await client.write_event(AudioChunk(*audio_format, chunk).event())
    await client.write_event(AudioStop().event())
    await client.write_event(Ping().event())
    replies = []
    while not Pong.is_type((event := await client.read_event()).type):
        replies.append(event)
    return replies


def to_results(events):
    assert all(Detection.from_event(event).name == event.data["word"] for event in events)
    return [Result(*(event.data[field.name] for field in fields(Result))) for event in events]
