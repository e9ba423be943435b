"""What the baselines and their tuning share: the games, the algorithms, and running jobs on all cores."""

import multiprocessing
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor

from release import CHECKOUT
from trickgym.support.threads import cores

CURVES, TRIALS, RUNS = CHECKOUT / "benchmarks/curves", CHECKOUT / "benchmarks/trials", CHECKOUT / "runs/table"
ALGORITHMS = ("ppo", "mmd", "rnad", "nfsp", "dqn", "dmc")
TUNED = {
    "okinawa": (*ALGORITHMS, "psro"),
    "chamberlain": ALGORITHMS,
    "okinawa_pots": ALGORITHMS,
    "leduc": (*ALGORITHMS, "psro"),
}
BLIND = "ppo-blind"  # ppo's recipe, with a critic that sees only what its seat does
METHODS = {game: (*ALGORITHMS, BLIND, *own[len(ALGORITHMS) :]) for game, own in TUNED.items()}
METHODS["short_pack"] = ALGORITHMS  # okinawa_pots for two with three ranks, by the recipes of the full game
SEEDS, SOLVED = range(5), ("leduc", "short_pack")
RULE, MATCH_FILE, MATCH_DEALS = "rule-v0", "matches-{}.json", 2_000


def on_all_cores(work: Callable, jobs: Sequence[tuple]) -> Generator:
    """The results in order. Each job has one core."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        for job in [pool.submit(work, *arguments) for arguments in jobs]:
            yield job.result()
