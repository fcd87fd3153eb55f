"""Postpone termination until a short critical section has ended."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# SIGHUP is POSIX only, and SIGBREAK is Windows only.
TERMINATION_SIGNALS = [
    number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
]


@contextmanager
def defer_termination() -> Iterator[None]:
    """Handle Ctrl-C and termination signals only after the block.

    Only the main thread can set handlers, and only that thread is interrupted by them.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, *TERMINATION_SIGNALS]
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (numbers if is_main_thread else ())
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received_number in received:
            signal.raise_signal(received_number)
