"""Decisions a second and start-up time, beside OpenSpiel. Run it on a quiet machine."""

import os
import random
import subprocess
import sys
import tempfile
import time

import trickgym
from timing import PEER, Work, machine, openspiel_spades, rates
from trickgym_app.tables import print_table

TABLES = 1_024

ONE_DEAL = """
import sys, trickgym
env = trickgym.make(sys.argv[1], max_deals=1)
env.reset(seed=0)
for agent in env.agent_iter():
    observation, reward, over, _, info = env.last()
    env.step(None if over else observation["action_mask"].argmax())
"""


def batch_steps(name: str) -> Work:
    batch, agent = trickgym.make_batch(name, TABLES, seed=0), trickgym.load_agent("random", name, seed=0)
    out = batch.reset()

    def step() -> int:
        nonlocal out
        out = batch.step(agent.act_batch(out.observation, out.action_mask))
        return TABLES

    return step


def aec_games(name: str) -> Work:
    env, rng = trickgym.make(name), random.Random(0)
    env.reset(seed=0)

    def game() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, over, _, _ = env.last()
            env.step(None if over else rng.choice(observation["action_mask"].nonzero()[0]))
            decisions += not over
        return decisions

    return game


def start_up(name: str) -> list[float]:
    """Seconds for a process that plays one deal: with nothing compiled, and then again."""
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", ONE_DEAL, name], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True
            )
            seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    works = {PEER: openspiel_spades()}
    works |= {f"{name}, batch of {TABLES:,}": batch_steps(name) for name in trickgym.GAMES}
    works |= {f"{name}, AEC": aec_games(name) for name in trickgym.GAMES}
    speeds = rates(works)
    rows = [(name, f"{speed:,.0f}", f"{speed / speeds[PEER]:.2f}") for name, speed in speeds.items()]
    print_table(f"Random play on one thread ({machine()})", ("", "decisions a second", "× OpenSpiel"), rows)
    times = [(name, *(f"{seconds:.1f}" for seconds in start_up(name))) for name in trickgym.GAMES]
    print_table("Seconds to import and play one deal", ("", "first time", "once compiled"), times)


if __name__ == "__main__":
    main()
