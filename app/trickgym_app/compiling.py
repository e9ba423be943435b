"""How a command behaves while Numba compiles."""

import _thread
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from numba.core.event import Event, Listener, install_listener

NOTICE = "trickgym: compiling for first use, which can take up to a minute. Later commands will start at once."
RETRY_SECONDS = 0.02


class _Notice(Listener):
    has_spoken = False

    def on_start(self, event: Event) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            print(NOTICE, file=sys.stderr, flush=True)

    def on_end(self, event: Event) -> None:
        pass


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Python cannot raise an error out of LLVM's callbacks or a finaliser, and prints it instead. So wait for them."""
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_globals.get("__name__", "").startswith("llvmlite") or caller.f_code.co_name == "__del__":
            threading.Timer(RETRY_SECONDS, _thread.interrupt_main).start()
            return
    raise KeyboardInterrupt


@contextmanager
def compiling_politely() -> Iterator[None]:
    """Say once that it is compiling, and let Ctrl-C end that cleanly."""
    is_main = threading.current_thread() is threading.main_thread()
    takes_over = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if takes_over:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        with install_listener("numba:compile", _Notice()):
            yield
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.default_int_handler)
