"""Each game's ladder of built-in agents: their ratings, and their time a move."""

import argparse
import time

import numpy as np

import trickgym
from protocol import on_all_cores
from timing import BUILT_IN, CLASSICS, figure, machine
from trickgym_app.tables import print_table

SEED = 20_265  # used for nothing but these figures
RUNGS = ("random", "rule", "beginner", "casual", "search", "champion", "expert")
DEALS = 5_000
SLOW_DEALS = {
    "search": {"okinawa": 3_000, "chamberlain": 1_000, "okinawa_pots": 4_000}
    | {"hearts": 1_000, "spades": 1_000, "euchre": 10_000, "oh_hell": 1_000},
    "expert": {"okinawa": 1_200, "chamberlain": 600, "okinawa_pots": 10_000}
    | {"hearts": 300, "spades": 400, "euchre": 1_500, "oh_hell": 600},
}
OWN_SEEDS = {("expert", "okinawa_pots"): 20_273}  # matches on other seeds shaped the search in this game
TIMED_MOVES = 150


def match(name: str, agent: str, opponent: str) -> trickgym.Result:
    deals = SLOW_DEALS[agent][name] if agent in SLOW_DEALS else DEALS
    seed = OWN_SEEDS.get((agent, name), SEED)
    return trickgym.evaluate(name, agent, opponent, deals=deals, seed=seed, deterministic=True, threads=1)


def milliseconds(name: str, rung: str) -> np.ndarray:
    """Processor time for each move with a choice, at one table of champions."""
    agent, champion = (trickgym.load_agent(own, name, SEED) for own in (rung, "champion"))
    batch, times = trickgym.make_batch(name, 1, SEED, skip_forced=True, history=True), []
    out = batch.reset()
    for _ in range(2 * TIMED_MOVES):
        observation, start = {"observation": out.observation[0], "action_mask": out.action_mask[0]}, time.thread_time()
        agent.act(observation)
        times.append(1e3 * (time.thread_time() - start))
        out = batch.step([champion.act(observation)])
    return np.array(times[TIMED_MOVES:])  # the first half may compile


def rung_of(name: str, rung: str) -> list[str]:
    result, times = match(name, rung, "champion"), milliseconds(name, rung)
    return [
        name,
        result.agent,
        figure(result.interval),
        f"{result.shuffles:,}",
        f"{times.mean():.2f}",
        f"{times.max():.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=BUILT_IN + CLASSICS)
    parser.add_argument("--agents", nargs="+", choices=RUNGS, default=RUNGS)
    arguments = parser.parse_args()
    rows = on_all_cores(rung_of, [(name, rung) for name in arguments.games for rung in arguments.agents])
    header = "", "", "points a deal", "deals", "ms a move", "at most"
    print_table(f"Alone against the champion, all greedy ({machine()})", header, list(rows), names=2)


if __name__ == "__main__":
    main()
