"""The serial line to a board, shared by the HIL protocol and the listening protocol."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial

from sayso.base.errors import SaysoError

_READ_TIMEOUT_SECONDS = 0.02
_BITS_PER_BYTE = 10


class LinkError(SaysoError):
    """The board is unresponsive, is disconnected, or uses a different protocol."""


class LinkTimeoutError(LinkError):
    """The board sent no valid message within the timeout."""


def open_port(url: str, baud: int) -> serial.SerialBase:
    """Open a device such as /dev/ttyACM0 or COM3, or any pyserial URL, for exclusive access."""
    try:
        port = serial.serial_for_url(url, baudrate=baud, exclusive=True)
        # This method exists only on Windows, whose default 4 kB holds 89 ms of a Pico's audio.
        if hasattr(port, "set_buffer_size"):
            port.set_buffer_size(rx_size=2**20, tx_size=4096)
        return port
    except (OSError, ValueError, LookupError, TypeError) as error:
        # pyserial's own message repeats the path and the error number.
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise LinkError(
            f"{url}: cannot open the port: {cause}. Check that the board is plugged in, that you "
            "may use the port, and that no other program has it open"
        ) from error


class SerialLine:
    """Wrapper for an open serial port that converts every I/O failure to `LinkError`."""

    def __init__(self, port: serial.SerialBase, timeout: float, firmware: str) -> None:
        """`timeout` is in seconds; `firmware` names the expected firmware in error messages."""
        self.name = str(port.port)
        self.timeout = timeout
        self.unparsed_bytes = 0
        """Bytes read since the last valid message. The protocol resets it."""
        self._port = port
        self._firmware = firmware
        port.timeout = _READ_TIMEOUT_SECONDS
        with suppress(NotImplementedError):  # Raised by rfc2217://, whose socket has a timeout.
            port.write_timeout = timeout

    def write(self, data: bytes) -> float:
        """Send `data`, and return its transmission time in seconds."""
        with self._translate_errors():
            self._port.write(data)
        return len(data) * _BITS_PER_BYTE / self._port.baudrate

    def read(self, terminator: bytes | None = None) -> bytes:
        """Return the bytes received until the read timeout, or until `terminator` arrives."""
        with self._translate_errors():
            data = self._port.read_until(terminator) if terminator else self._port.read(4096)
        self.unparsed_bytes += len(data)
        return data

    def make_timeout_error(self) -> LinkTimeoutError:
        """Return the error for a board that sent no valid message within the timeout."""
        count = self.unparsed_bytes
        received = f"{count:,} bytes but no valid message" if count else "nothing"
        return LinkTimeoutError(
            f"{self.name}: received {received} in {self.timeout:g} s. Check the port, wiring and "
            f"power, and that the board runs {self._firmware} at {self._port.baudrate} baud"
        )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException as error:
            raise LinkError(
                f"{self.name}: the board stopped answering: write timeout of {self.timeout:g} s"
            ) from error
        except OSError as error:
            raise LinkError(f"{self.name}: I/O error; board unplugged? ({error})") from error
