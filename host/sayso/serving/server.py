"""The TCP server, which limits each connection and confines its errors to it."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress

import msgspec
from wyoming.error import Error
from wyoming.event import async_read_event, async_write_event

from sayso.base.errors import SaysoError, UsageError
from sayso.base.keywords import escape_controls
from sayso.model import Model
from sayso.serving.session import Session

MAX_CONNECTIONS = 64
MAX_HEADER_BYTES = 1 << 16
MAX_SECTION_BYTES = 1 << 20
"""The limit of an event's data, and of its payload."""
TIMEOUT_SECONDS = 600


class _BoundedReader(asyncio.StreamReader):
    """The Wyoming library reads as many bytes as a header states, so this limits them."""

    async def readexactly(self, n: int) -> bytes:
        if n > MAX_SECTION_BYTES:
            raise UsageError(f"a length of {n} bytes exceeds the limit of {MAX_SECTION_BYTES}")
        return await super().readexactly(n)


async def run_server(model: Model, host: str, port: int, tell: Callable[[str], None]) -> None:
    # Leaving an `async with` block would wait for the clients to disconnect.
    with closing(await start_server(model, host, port, tell)):
        await asyncio.Event().wait()


async def start_server(
    model: Model, host: str, port: int, tell: Callable[[str], None]
) -> asyncio.Server:
    if not model.known_words:
        raise UsageError("The model has no keywords; add some with `sayso teach --base`.")
    if not host:
        raise UsageError("The host is empty; to accept other computers, give 0.0.0.0.")
    writers: set[asyncio.StreamWriter] = set()

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers.add(writer)
        try:
            if len(writers) > MAX_CONNECTIONS:
                raise UsageError(f"the limit is {MAX_CONNECTIONS} connections")
            await _exchange_events(model, reader, writer)
        except SaysoError as error:
            message = escape_controls(str(error)[:200]).replace("\n", " ")
            tell(f"Closed a connection: {message}")
            with suppress(OSError):
                await asyncio.wait_for(async_write_event(Error(message).event(), writer), 1)
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass  # The client has gone or timed out, or the server is stopping.
        finally:
            writers.remove(writer)
            writer.transport.abort()

    def create_protocol() -> asyncio.StreamReaderProtocol:
        return asyncio.StreamReaderProtocol(_BoundedReader(MAX_HEADER_BYTES), handle_connection)

    try:
        server = await asyncio.get_running_loop().create_server(create_protocol, host, port)
    except (OSError, UnicodeError) as error:
        raise SaysoError(f"cannot listen on {host}, port {port}: {error}") from error
    for socket in server.sockets:
        tell("Listening on {}, port {}.".format(*socket.getsockname()))
    return server


async def _exchange_events(
    model: Model, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    session = Session(model)
    writer.transport.set_write_buffer_limits(0)  # A drained reply is then safe from `abort`.
    while True:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            try:
                event = await async_read_event(reader)
                if event is None:  # The library also returns this for invalid JSON.
                    if reader.at_eof():
                        return
                    raise UsageError(f"a header is not JSON, or is over {MAX_HEADER_BYTES} bytes")
                for reply in session.handle_event(event):
                    await async_write_event(reply, writer)
            except msgspec.ValidationError as error:
                raise UsageError(f"an event's data is invalid: {error}") from error
            except (AttributeError, KeyError, RecursionError, TypeError, UnicodeError) as error:
                raise UsageError("a message is not a valid Wyoming event") from error
        await asyncio.sleep(0)  # Buffered events of one client must not starve the others.
