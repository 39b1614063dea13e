"""A serial line to a running board, with fault injection. A test opens it at `line.url`."""

import contextlib
import random
import selectors
import socket
import subprocess
import threading
import time


def pass_through(line, data):
    return data


class FaultyLine:
    """`to_board` and `to_host` are filters from the line and sent bytes to delivered bytes."""

    def __init__(self, firmware, to_board=pass_through, to_host=pass_through):
        self.firmware = firmware
        self.fault_count = 0
        self._filters = to_board, to_host
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.05)
        self.url = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._selector = selectors.DefaultSelector()
        self._board = None
        self._connected = True
        self._thread = threading.Thread(target=self._relay_data)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._thread.join()
        self._listener.close()

    def disconnect(self):
        self._connected = False

    def reset(self, firmware=None):
        """Restart the board, as its button does or, with other firmware, as flashing does."""
        self._stop_board()
        self.firmware = firmware or self.firmware
        self._board = subprocess.Popen(
            [self.firmware.elf], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._selector.register(self._board.stdout, selectors.EVENT_READ)

    def _stop_board(self):
        if self._board:
            self._selector.unregister(self._board.stdout)
            with self._board:
                self._board.kill()

    def _relay_data(self):
        host = None
        while self._connected and not host:
            with contextlib.suppress(TimeoutError):
                host, _ = self._listener.accept()
        if not host:
            return
        host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._selector.register(host, selectors.EVENT_READ)
        self.reset()
        to_board, to_host = self._filters
        with host, contextlib.suppress(ConnectionError):
            while self._connected:
                for key, _ in self._selector.select(0.05)[:1]:
                    if key.fileobj is not host:
                        host.sendall(to_host(self, self._board.stdout.read(4096)))
                    elif data := host.recv(4096):
                        delivered = to_board(self, data)
                        self._board.stdin.write(delivered)
                    else:
                        self.disconnect()
        self._stop_board()


def _make_byte_filter(rate, seed, corrupt):
    rng = random.Random(seed)

    def filter_data(line, data):
        delivered = bytearray()
        for byte in data:
            is_faulty = rng.random() < rate
            line.fault_count += is_faulty
            delivered += corrupt(byte, rng) if is_faulty else bytes([byte])
        return bytes(delivered)

    return filter_data


def drop_bytes(rate, seed=0):
    return _make_byte_filter(rate, seed, lambda byte, rng: b"")


def flip_bits(rate, seed=0):
    return _make_byte_filter(rate, seed, lambda byte, rng: bytes([byte ^ 1 << rng.randrange(8)]))


def insert_garbage(rate, seed=0):
    def prepend_garbage(byte, rng):
        return bytes(rng.choices(b"\xc0\xdb\xdc\x00\xff\r\nA", k=5)) + bytes([byte])

    return _make_byte_filter(rate, seed, prepend_garbage)


def truncate_bursts(max_bytes):
    """Return a filter that simulates a USB bridge whose buffer is shorter than a frame."""

    def filter_data(line, data):
        line.fault_count += len(data) > max_bytes
        return data[:max_bytes]

    return filter_data


def duplicate_data(line, data):
    line.fault_count += 1
    return data + data


def simulate_boot(seconds):
    """Return a filter that simulates reset on open: the board restarts and drops early input."""
    first_byte_time = None

    def filter_data(line, data):
        nonlocal first_byte_time
        first_byte_time = first_byte_time or time.monotonic()
        if time.monotonic() - first_byte_time < seconds:
            line.fault_count += 1
            line.reset()
            return b""
        return data

    return filter_data


def call_after_bytes(count, action, repeat=False):
    """Return a filter that calls `action(line)` after `count` bytes, periodically if `repeat`."""
    byte_count = 0

    def filter_data(line, data):
        nonlocal byte_count
        byte_count += len(data)
        if byte_count > count and (repeat or not line.fault_count):
            byte_count = 0
            line.fault_count += 1
            action(line)
        return data

    return filter_data


def drop_after_bytes(count):
    byte_count = 0

    def filter_data(line, data):
        nonlocal byte_count
        byte_count += len(data)
        return data if byte_count <= count else b""

    return filter_data
