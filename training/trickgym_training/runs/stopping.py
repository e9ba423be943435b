"""Ending a run at the request of a cluster's scheduler."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(SystemExit):
    """The run has saved after SIGTERM, and the process exits as that signal would have made it."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


@contextmanager
def noting_sigterm() -> Iterator[threading.Event]:
    """An event that SIGTERM sets. Only the main thread can listen, and a program's own handler is left in place."""
    asked = threading.Event()
    listens = (
        threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )
    if listens:
        signal.signal(signal.SIGTERM, lambda *_: asked.set())
    try:
        yield asked
    finally:
        if listens:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
