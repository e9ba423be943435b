"""What each part of the training recipe is worth: runs of equal time, each with one part taken out."""

import argparse
import itertools
import tempfile

import trickgym
from protocol import on_all_cores
from timing import figure, machine
from trickgym_app.tables import print_table

DEALS, SEED = 10_000, 20_261
CHANGES = {
    "The recipe": {},
    "Adam in place of SOAP": {"ppo": {"optimizer": "adam", "learning_rate": 0.004, "minibatch": 2048}},  # its best
    "No thinning": {"ppo": {"thinning": 0}},
    "No extra entropy on calls": {"ppo": {"call_entropy": 1}},
    "With `rule` at a quarter of the tables": {"against": {"rule": 0.25}},
    "λ = 1": {"ppo": {"gae_lambda": 1}},
}


def measure(label: str, name: str, minutes: float) -> str:
    from trickgym_training import train

    with tempfile.TemporaryDirectory() as folder:
        run = train(name, out=folder, minutes=minutes, threads=1, checks=1, progress=False, **CHANGES[label])
    return figure(trickgym.evaluate(name, run.agent, "champion-v0", deals=DEALS, seed=SEED).interval)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["okinawa", "chamberlain"])
    parser.add_argument("--minutes", type=float, default=0.5)
    arguments = parser.parse_args()
    cells = iter(list(on_all_cores(measure, list(itertools.product(CHANGES, arguments.games, [arguments.minutes])))))
    rows = [[label, *(next(cells) for _ in arguments.games)] for label in CHANGES]
    title = f"{arguments.minutes:g} minutes on one thread ({machine()}); {DEALS:,} deals against champion-v0"
    print_table(title, ("", *arguments.games), rows)


if __name__ == "__main__":
    main()
