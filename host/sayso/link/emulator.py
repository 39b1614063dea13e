"""Firmware emulation. An emulator is a subprocess with the UART on its standard streams."""

import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import serial

from sayso.base.errors import SaysoError, UsageError
from sayso.base.tools import require_program
from sayso.link import pico
from sayso.targets.boards import Board
from sayso.toolchain.firmware import Firmware

# QEMU's virtual clock advances by exactly 2**7 ns per instruction, independent of wall time.
_ICOUNT_SHIFT = 7
_FAULT_STATUS = 70  # From firmware/runtime/startup.h.
_LOOPBACK = "127.0.0.1"
_CHUNK_BYTES = 4096


def require_emulator(board: Board) -> None:
    """Raise an error, before any build, if `board` cannot be emulated on this host."""
    if board.rp2040js:
        pico.install_emulator()
    elif board.qemu_machine:
        _find_qemu(board)
    elif not board.is_native:
        raise UsageError(f"{board.name} has no emulator; connect one and give its --port")


def _find_qemu(board: Board) -> list[str]:
    if board.is_riscv:  # Ibex is the QEMU core that implements exactly RV32IMC.
        return [require_program("qemu-system-riscv32"), "-cpu", "lowrisc-ibex", "-bios", "none"]
    return [require_program("qemu-system-arm")]


def build_emulator_command(firmware: Firmware, qemu_uart: str = "stdio,signal=off") -> list[str]:
    board = firmware.board
    require_emulator(board)
    if board.is_native:
        return [str(firmware.elf)]
    if board.rp2040js:
        return pico.build_emulator_command(firmware.uf2)
    return [
        *(*_find_qemu(board), "-machine", str(board.qemu_machine), "-kernel", str(firmware.elf)),
        *("-nodefaults", "-display", "none", "-semihosting"),
        # The multiplexer's buffer triples the throughput into a UART with a one-byte FIFO.
        # Its escape character is set outside the byte range, which disables it.
        *("-chardev", f"{qemu_uart},id=uart,mux=on", "-echr", "256", "-serial", "chardev:uart"),
        *("-icount", f"shift={_ICOUNT_SHIFT},sleep=off,align=off"),
    ]


def ticks_to_instructions(board: Board, ticks: int) -> int:
    """Return the number of emulated instructions that correspond to `ticks` of `port_ticks`."""
    if board.rp2040js:
        return ticks  # The rp2040js script counts one tick per instruction.
    return round(ticks * 1e9 / ((board.qemu_tick_hz or board.tick_hz) << _ICOUNT_SHIFT))


def run_until_exit(firmware: Firmware, stdin: bytes = b"", timeout: float = 600) -> bytes:
    """Run `firmware` until `main` returns 0, and return its UART output."""
    name = firmware.board.name
    try:
        process = subprocess.run(
            build_emulator_command(firmware), input=stdin, capture_output=True, timeout=timeout
        )
    except subprocess.TimeoutExpired as error:
        raise SaysoError(f"the firmware on {name} timed out after {timeout:g} s") from error
    if process.returncode:
        description = _describe_exit(process.returncode, process.stdout[-2000:] + process.stderr)
        raise SaysoError(f"the firmware on {name} {description}")
    return process.stdout


@contextmanager
def start_emulator(firmware: Firmware) -> Iterator[serial.SerialBase]:
    """Start `firmware` in an emulator and yield its UART. The emulator is killed on exit.

    pyserial connects through a socket. Windows cannot use a socket as a process's stdio, and QEMU's
    stdio there drops carriage returns, so threads forward the bytes and QEMU gets its own socket.
    """
    with ExitStack() as stack:
        stderr_file = stack.enter_context(tempfile.TemporaryFile())
        listener = stack.enter_context(socket.create_server((_LOOPBACK, 0)))
        tcp_port = listener.getsockname()[1]
        command = build_emulator_command(
            firmware, f"socket,host={_LOOPBACK},port={tcp_port},nodelay=on"
        )
        port = stack.enter_context(serial.serial_for_url(f"socket://{_LOOPBACK}:{tcp_port}"))
        bridge = stack.enter_context(_accept_connection(listener))
        pipe = subprocess.PIPE
        process = stack.enter_context(
            subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=stderr_file)
        )
        threads = stack.enter_context(ExitStack())
        stack.callback(port.close)  # On Windows, only the peer can unblock a reading thread.
        stack.callback(process.kill)
        stack.enter_context(_start_watchdog(process.pid))
        try:
            assert process.stdin and process.stdout
            send: Callable[[bytes], object] = process.stdin.write
            receive: Callable[[int], bytes] = process.stdout.read
            if firmware.board.qemu_machine and not firmware.board.rp2040js:
                qemu_socket = threads.enter_context(_wait_for_qemu(listener, process))
                send, receive = qemu_socket.sendall, qemu_socket.recv
            listener.close()
            for arguments in (bridge.recv, send, bridge), (receive, bridge.sendall, bridge):
                thread = threading.Thread(target=_forward_bytes, args=arguments, daemon=True)
                thread.start()
                threads.callback(thread.join)
            yield port
        except SaysoError as error:
            try:
                status = process.wait(timeout=0.2)
            except subprocess.TimeoutExpired:
                raise error from None
            stderr_file.seek(0)
            description = _describe_exit(status, stderr_file.read())
            raise SaysoError(f"the emulated {firmware.board.name} {description}") from error


def _accept_connection(listener: socket.socket) -> socket.socket:
    connection, _ = listener.accept()
    # Replies are sent byte by byte, and Nagle's algorithm would delay each until the previous ACK.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return connection


def _wait_for_qemu(listener: socket.socket, process: subprocess.Popen[bytes]) -> socket.socket:
    listener.settimeout(0.1)
    while process.poll() is None:
        with suppress(TimeoutError):
            return _accept_connection(listener)
    raise SaysoError("QEMU did not start")


def _forward_bytes(
    receive: Callable[[int], bytes], send: Callable[[bytes], object], line: socket.socket
) -> None:
    with suppress(OSError):
        while data := receive(_CHUNK_BYTES):
            send(data)
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


@contextmanager
def _start_watchdog(pid: int) -> Iterator[None]:
    """Start a watchdog on a pipe that kills `pid` if this process dies, to avoid an orphan."""
    script = f"import os; os.read(0, 1); os.kill({pid}, 15)"
    command = [sys.executable, "-I", "-S", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _describe_exit(status: int, output: bytes) -> str:
    cause = "a CPU fault or a stack overflow" if status == _FAULT_STATUS else f"status {status}"
    return f"stopped with {cause}\n{output.decode(errors='replace')}".rstrip()
