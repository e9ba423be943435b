"""What each part of the training recipe is worth: runs of equal time, each with one part taken out."""

import argparse
import tempfile
from contextlib import nullcontext
from unittest.mock import patch

import torch

import trickgym
from timing import figure, machine
from trickgym_app.tables import print_table
from trickgym_training import train

DEALS, SEED = 10_000, 20_261
ADAM = "Adam in place of SOAP"
CHANGES = {
    "the recipe": {},
    ADAM: {"ppo": {"learning_rate": 0.004, "minibatch": 2048}},  # the best that we found for it
    "no thinning": {"ppo": {"thinning": 0}},
    "no extra entropy on calls": {"ppo": {"call_entropy": 1}},
    "no rule among the opponents": {"against": {}},
    "λ = 1": {"ppo": {"gae_lambda": 1}},
}


class Adam:
    """torch's Adam, with the methods of `Soap`."""

    def __init__(self, matrices):
        self.weights, self.state, self.steps = {name: matrix.clone() for name, matrix in matrices.items()}, {}, 0
        self.matrices, self.adam = matrices, torch.optim.Adam(self.weights.values(), betas=(0.9, 0.99), fused=True)

    def update(self, name, gradient, rate):
        self.weights[name].grad, self.adam.param_groups[0]["lr"] = gradient.contiguous(), rate

    def count_step(self):
        self.adam.step()
        self.steps += 1
        for name, matrix in self.matrices.items():
            matrix.copy_(self.weights[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["okinawa", "chamberlain"])
    parser.add_argument("--minutes", type=float, default=1)
    arguments = parser.parse_args()
    for name in arguments.games:
        rows = []
        for label, changes in CHANGES.items():
            optimiser = patch("trickgym_training.algorithms.ppo.Soap", Adam) if label == ADAM else nullcontext()
            with tempfile.TemporaryDirectory() as folder, optimiser:
                run = train(name, out=folder, minutes=arguments.minutes, threads=1, progress=False, **changes)
                result = trickgym.evaluate(name, run.policy, "rule", deals=DEALS, seed=SEED)
            rows.append([label, f"{run.steps:,}", figure(result.interval)])
        title = f"{name}: {arguments.minutes:g} minutes on one thread ({machine()}); {DEALS:,} deals"
        print_table(title, ("", "decisions", "against rule"), rows)


if __name__ == "__main__":
    main()
