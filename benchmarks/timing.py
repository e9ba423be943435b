"""Timing that the speed benchmarks share, and their peer: OpenSpiel."""

import os
import platform
import random
import statistics
import time
from collections.abc import Callable, Mapping

import pyspiel

import trickgym
from trickgym.evaluation.intervals import Interval

Work = Callable[[], int]  # does a little work, and says how many decisions that was

PEER = "OpenSpiel Spades"
BUILT_IN = ("okinawa", "chamberlain", "okinawa_pots")
CLASSICS = ("hearts", "spades", "euchre", "oh_hell")  # OpenSpiel has these too
TABLES = 1_024


def openspiel(name: str) -> tuple[Work, int]:
    """One deal a call, with an observation and the legal actions for each decision; and the observation's size."""
    game, rng = pyspiel.load_game(name), random.Random(0)
    has_observation = game.get_type().provides_observation_tensor  # only Spades does
    observe = pyspiel.State.observation_tensor if has_observation else pyspiel.State.information_state_tensor

    def deal() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            if not state.is_chance_node():
                observe(state)
                decisions += 1
            state.apply_action(rng.choice(state.legal_actions()))
        return decisions

    return deal, game.observation_tensor_size() if has_observation else game.information_state_tensor_size()


def batch_steps(name: str) -> Work:
    batch = trickgym.make_batch(name, TABLES, seed=0, reuse_buffers=True)
    agent, out = trickgym.load_agent("random", name, seed=0), batch.reset()
    return lambda: len(batch.step(agent.act_batch(out.observation, out.action_mask)).done)


def aec_games(env) -> tuple[Work, int]:
    rng = random.Random(0)
    env.reset(seed=0)

    def game() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, over, _, _ = env.last()
            env.step(None if over else rng.choice(observation["action_mask"].nonzero()[0]))
            decisions += not over
        return decisions

    return game, env.last()[0]["observation"].size


def rates(works: Mapping[str, Work], rounds: int = 7, seconds: float = 0.4) -> dict[str, float]:
    """Each work's median count a second. The works take turns, so a change in the machine's pace hits all."""
    samples: dict[str, list[float]] = {name: [] for name in works}
    for work in works.values():
        work()  # compile
    for _ in range(rounds):
        for name, work in works.items():
            start, count = time.perf_counter(), 0
            while (spent := time.perf_counter() - start) < seconds:
                count += work()
            samples[name].append(count / spent)
    return {name: statistics.median(values) for name, values in samples.items()}


def figure(interval: Interval) -> str:
    from trickgym.evaluation.measures import interval_text  # an older commit, which may import this file, lacks it

    return str(interval_text(interval))


def machine() -> str:
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
