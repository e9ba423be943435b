"""Train each game's recipe, and report its speed, its memory and its results."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import trickgym
from timing import BUILT_IN, PEER, figure, machine, openspiel, rates
from trickgym_app.tables import print_table

DEALS, SEED = 10_000, 20_261


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(name: str, folder: Path, settings: dict) -> list[str]:
    from trickgym_training import train

    train(name, out=folder / name, progress=False, **settings | {"minutes": None, "steps": 1})  # compile
    peaks = []
    threading.Timer(settings["minutes"] * 60 / 3, lambda: peaks.append(peak_megabytes())).start()
    run = train(name, out=folder / name, overwrite=True, **settings)
    cells = [name, f"{run.steps:,}", f"{run.steps / run.seconds:,.0f}", f"{peaks[0]:,.0f}, {peak_megabytes():,.0f}"]
    for opponent in ("rule-v0", "champion-v0"):
        result = trickgym.evaluate(name, run.policy, opponent, deals=DEALS, seed=SEED)
        cells.append(figure(result.interval))
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=BUILT_IN)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--algo")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    settings = vars(parser.parse_args())
    games, out = settings.pop("games"), settings.pop("out")
    print(f"{PEER}, only stepped: {rates({PEER: openspiel('spades')[0]})[PEER]:,.0f} decisions a second")
    spawn = multiprocessing.get_context("spawn")  # a process for each game, so that its peak memory is its own
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, name, out or Path(scratch), settings).result() for name in games]
    header = (
        "",
        "decisions",
        "a second",
        "peak MB at a third, and at the end",
        "against rule-v0",
        "against champion-v0",
    )
    print_table(f"{settings['minutes']:g} minutes of training ({machine()}); {DEALS:,} deals a match", header, rows)


if __name__ == "__main__":
    main()
