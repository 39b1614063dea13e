"""A board served at a socket URL, for commands that open their own port."""

import socket
import subprocess
import threading
from contextlib import contextmanager, suppress


@contextmanager
def serve_connections(on_connection):
    """Yield a loopback URL, and call `on_connection` with each connection to it."""

    def accept_connections(listener):
        with suppress(OSError):
            while True:
                connection, _ = listener.accept()
                with connection, suppress(OSError):
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    on_connection(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=accept_connections, args=[listener], daemon=True)
        thread.start()
        try:
            yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def serve_emulator(command):
    """Yield a URL. Each connection is the UART of a new emulator, started at the first byte."""
    processes = []

    def start_emulator(connection):
        connection.recv(1, socket.MSG_PEEK)
        uart = connection.fileno()
        processes.append(subprocess.Popen(command, stdin=uart, stdout=uart))

    try:
        with serve_connections(start_emulator) as url:
            yield url
    finally:
        for process in processes:
            process.kill()
            process.wait()
