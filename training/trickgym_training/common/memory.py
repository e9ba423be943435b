"""Refusing a run that is too large, before anything large is made."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import torch

from trickgym.networks.checkpoint import LARGEST_FILE
from trickgym.support.errors import TrickgymError

LACK_OF_MEMORY = re.compile("can't allocate memory|out of memory|not enough memory|bad_alloc")
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
COPIES_WHILE_SAVING = 3


def free_memory() -> int:
    """The bytes that this process can still get: from the machine, its container and its own limit."""
    process = psutil.Process()
    limits, used = [psutil.virtual_memory().available], process.memory_info()
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text(encoding="ascii")) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(most - used.vms)
    return min(limits)


@contextmanager
def plain_memory_errors() -> Iterator[None]:
    """torch reports a lack of memory as a `RuntimeError`. In a user's network, that is the cause of our own error."""
    try:
        yield
    except (RuntimeError, TrickgymError) as error:
        cause = error.__cause__ if isinstance(error, TrickgymError) else error
        if not isinstance(cause, RuntimeError) or not LACK_OF_MEMORY.search(str(cause)):
            raise
        place = " on the GPU" * isinstance(cause, torch.OutOfMemoryError)
        raise MemoryError(f"torch could not get the memory for a tensor{place}") from error


class Budget:
    """Adds up what a run will need. The state holds a copy for each of its `ranks`."""

    def __init__(self, ranks: int) -> None:
        self.ranks, self.free, self.needed, self.saved = ranks, free_memory(), 0, 0

    def claim(self, what: str, advice: str, *, saved: int = 0, working: int = 0) -> None:
        """`saved` bytes are part of the run's state, and `working` bytes are not."""
        self.saved += saved * self.ranks
        self.needed += saved + saved * self.ranks * COPIES_WHILE_SAVING + working
        if self.saved > LARGEST_FILE:
            raise TrickgymError(
                f"with {what}, the run's state would take {_gib(self.saved)}, and at most {_gib(LARGEST_FILE)} "
                f"can be resumed; {advice}"
            )
        if self.needed > self.free:
            raise TrickgymError(
                f"with {what}, the run needs about {_gib(self.needed)} of memory, and {_gib(self.free)} is free; "
                f"{advice}"
            )


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"


def keep_freed_memory() -> None:
    """Training frees and takes again some megabytes for each minibatch, and each fresh page costs a fault.

    glibc keeps up to twice the largest block that has been freed, if that was under 32 MiB (see `man mallopt`).
    """
    np.empty(2**25 - 2**16, np.uint8)
