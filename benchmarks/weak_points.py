"""Where the baselines lose to the rule bot: in their sampling, their calls or their cards. Run table.py first."""

import argparse

import numpy as np

import trickgym
from protocol import ALGORITHMS, SEEDS
from simple_strategies import Batched
from table import RUNS
from timing import figure
from trickgym.evaluation.intervals import mean_interval
from trickgym.kit import CARDS
from trickgym_app.tables import print_table

DEALS, RULE = 2_000, "rule-v0"


class Split(Batched):
    """One agent makes the calls, and another plays the cards."""

    def __init__(self, caller, player):
        self.caller, self.player = caller, player

    def act_batch(self, observations, masks):
        calls, cards = (agent.act_batch(observations, masks) for agent in (self.caller, self.player))
        return np.where(masks[:, CARDS:].any(axis=1), calls, cards)


def scores(game: str, method: str, seed: int) -> list[float]:
    folder = RUNS / game / method / f"seed-{seed}"
    own, rule = (trickgym.load_agent(name, game, seed) for name in (folder, RULE))
    likeliest = trickgym.load_agent(folder, game, seed, deterministic=True)
    return [
        trickgym.evaluate(game, lambda agent=agent: agent, RULE, deals=DEALS, seed=seed).mean
        for agent in (own, likeliest, Split(own, rule), Split(rule, own))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="okinawa")
    parser.add_argument("--algos", nargs="+", default=ALGORITHMS)
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    arguments = parser.parse_args()
    found = {algo: [scores(arguments.game, algo, seed) for seed in range(arguments.seeds)] for algo in arguments.algos}
    rows = [[algo, *(figure(mean_interval(column)) for column in np.transpose(own))] for algo, own in found.items()]
    header = "", "as it is", "its likeliest moves", "only its calls", "only its cards"
    print_table(f"{arguments.game}: points a deal against {RULE}, over {DEALS:,} deals a seed", header, rows)


if __name__ == "__main__":
    main()
