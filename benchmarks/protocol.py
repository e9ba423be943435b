"""What the table of algorithms and its tuning share: the games, the algorithms, and running jobs on all cores."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from trickgym.support.threads import cores

ALGORITHMS = ("ppo", "mmd", "rnad", "nfsp", "dqn", "dmc")
GAMES = {
    "okinawa": ("okinawa", {}),
    "chamberlain": ("chamberlain", {}),
    "okinawa_pots": ("okinawa_pots", {}),
    "short_pack": ("okinawa_pots", {"players": 2, "ranks": 3}),
}


def on_all_cores(work: Callable, jobs: Sequence[tuple]) -> Iterator:
    """The results in order. Each job has one core."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(work, *zip(*jobs, strict=True))
