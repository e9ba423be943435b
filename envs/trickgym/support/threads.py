"""Sharing the rows of a call among plain threads. Kernels release the GIL, so the threads run at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

MOST_THREADS = 256


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process id, because threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="trickgym")


def in_parts(work: Callable[[slice], object], rows: int, threads: int) -> None:
    """Call `work` on `threads` slices that cover `rows` rows. This thread takes the first."""
    parts = min(threads, rows)
    if parts <= 1:
        work(slice(0, rows))
        return
    first, *others = (slice(*ends) for ends in pairwise(rows * part // parts for part in range(parts + 1)))
    running = [_pool(os.getpid()).submit(work, part) for part in others]
    try:
        work(first)
    finally:
        wait(running)
    for part in running:
        part.result()
