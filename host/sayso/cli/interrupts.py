"""Reliable Ctrl-C handling, whichever library is running when SIGINT arrives.

Python raises KeyboardInterrupt in the current frame. In a garbage collector callback, which JAX
installs, the exception is discarded, and libraries may catch it. It is therefore raised again until
it propagates. It is deferred while an extension module initialises, which it could crash.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

_REPEAT_SECONDS = 0.1
_SIGINT_EXIT_STATUS = 130


@contextmanager
def handle_interrupts() -> Iterator[None]:
    """Wrap a whole program so that Ctrl-C exits with status 130 and no traceback."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # SIGINT is ignored or handled elsewhere, as in a shell's background job.
        return
    pressed, ended = threading.Event(), threading.Event()
    repeating = False

    def handle_sigint(signal_number: int, frame: FrameType | None) -> None:
        nonlocal repeating
        is_repeat, repeating = repeating, False
        if not is_repeat:
            pressed.set()
        elif ended.is_set() or _is_cleaning_up():
            return
        if not _is_loading_extension(frame):
            raise KeyboardInterrupt

    def repeat_sigint() -> None:
        nonlocal repeating
        pressed.wait()
        while not ended.wait(_REPEAT_SECONDS):
            repeating = True
            _thread.interrupt_main()

    threading.Thread(target=repeat_sigint, daemon=True).start()
    sys.unraisablehook = _report_unraisable
    signal.signal(signal.SIGINT, handle_sigint)
    try:
        yield
    except (KeyboardInterrupt, Exception):
        if pressed.is_set():
            sys.exit(_SIGINT_EXIT_STATUS)
        raise
    finally:
        ended.set()


def restore_sigint_handler() -> None:
    """Restore the default SIGINT handler, for a command that catches Ctrl-C and continues."""
    if callable(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_cleaning_up() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _is_loading_extension(frame: FrameType | None) -> bool:
    callers = walk_stack(frame) if frame else ()
    return any(f.f_code.co_qualname.startswith("ExtensionFileLoader.") for f, _ in callers)


def _report_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)
