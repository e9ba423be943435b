"""Evaluation itself: its speed, how often its intervals hold the true mean, and what duplicate seating saves."""

import time

import numpy as np

import trickgym
from simple_strategies import Variant
from timing import BUILT_IN, PEER, machine, openspiel, rates
from trickgym_app.tables import print_table

SEEDS, DEALS, TRUTH_DEALS = 200, 200, 100_000


class Careless(Variant):
    """The rule bot, with one card in five played at random: about as close to it as agents under study are."""

    def change(self, actions, observations, masks):
        slips = (actions < 52) & (self.rng.random(len(actions)) < 0.2)
        return np.where(slips, self.random.act_batch(observations, masks), actions)


def shuffles_a_second(name: str) -> float:
    trickgym.evaluate(name, "rule", "rule", deals=2)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        trickgym.evaluate(name, "rule", "rule", deals=20_000)
        seconds.append(time.perf_counter() - start)
    return 20_000 / float(np.median(seconds))


def main() -> None:
    print(f"{PEER}, only stepped: {rates({PEER: openspiel('spades')[0]})[PEER] / 56:,.0f} deals a second")
    rows = []
    for name in BUILT_IN:
        speed, truth = shuffles_a_second(name), trickgym.evaluate(name, Careless, deals=TRUTH_DEALS, seed=SEEDS)
        results = [trickgym.evaluate(name, Careless, deals=DEALS, seed=seed) for seed in range(SEEDS)]
        covered = np.mean([result.low <= truth.mean <= result.high for result in results])
        saving = truth.margins.var() / (truth.values.var() * truth.margins.shape[1])
        rows.append([name, f"{speed:,.0f}", f"{covered:.1%}", f"{saving:.1f}"])
    header = "", "rule against rule, shuffles a second", f"of {SEEDS} intervals cover", "times fewer deals played"
    print_table(f"Evaluation ({machine()})", header, rows)


if __name__ == "__main__":
    main()
