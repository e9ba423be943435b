"""The default recipe in this checkout beside a released commit's: speed, and the score at equal steps.

The two take turns, a seed at a time, so a change in the machine's pace hits both.
"""

import argparse

import numpy as np

from release import CHECKOUT, RELEASE, Worker, released_tree
from timing import figure, machine
from trickgym.evaluation.intervals import mean_interval
from trickgym_app.tables import print_table, span

DEALS, SEED = 10_000, 20_261
SETUP = f"""
import tempfile, trickgym
from trickgym_training import train

def measure(game, steps, seed):
    with tempfile.TemporaryDirectory() as folder:
        run = train(game, steps=steps, seed=seed, threads=2, out=folder, progress=False)
        result = trickgym.evaluate(game, run.policy, "champion-v0", deals={DEALS}, seed={SEED})
    return run.steps / run.seconds, result.mean
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="okinawa")
    parser.add_argument("--commit", default=RELEASE)
    parser.add_argument("--steps", type=int, default=4_000_000)
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    workers = [Worker(tree, SETUP) for tree in (CHECKOUT, released_tree(arguments.commit))]
    for worker in workers:
        worker.ask(f"measure({arguments.game!r}, 1, 0)")  # compile
    runs = [
        [own.ask(f"measure({arguments.game!r}, {arguments.steps}, {seed})") for own in workers]
        for seed in range(arguments.seeds)
    ]
    speeds, scores = np.moveaxis(runs, 2, 0)
    ratio = mean_interval(speeds[:, 0] / speeds[:, 1])
    rows = [
        [
            "decisions a second",
            *(f"{speed:,.0f}" for speed in speeds.mean(axis=0)),
            f"{ratio.mean:.2f} times ({span(ratio, '.2f')})",
        ],
        [
            "against champion-v0",
            *(figure(mean_interval(own)) for own in scores.T),
            figure(mean_interval(scores[:, 0] - scores[:, 1])),
        ],
    ]
    title = f"{arguments.game}: {arguments.seeds} seeds of {arguments.steps:,} decisions on two threads ({machine()})"
    print_table(title, ("", "now", arguments.commit, "change"), rows)


if __name__ == "__main__":
    main()
