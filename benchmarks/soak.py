"""Random play under every combination of options, with the invariants checked after every step.

Run it as `NUMBA_BOUNDSCHECK=1 python benchmarks/soak.py`, so that compiled code checks its indexes too.
"""

import argparse
import itertools
import math
import sys

import numba
import numpy as np

import trickgym
from trickgym.engine.options import RAW

TABLES = 1_024


def values_of(option):
    """All, if there are few; or else the least, the default and the most."""
    if isinstance(option.default, bool) or option.words:
        return option.words or (False, True)
    low, high = option.span
    return range(low, high + 1) if high - low < 10 else (low, option.default, high)


def settings(name: str) -> list[trickgym.Game]:
    options = {option.name: values_of(option) for option in trickgym.game(name).spec.rules.OPTIONS}
    return [trickgym.game(name, **dict(zip(options, row, strict=True))) for row in itertools.product(*options.values())]


def faults(batch: trickgym.Batch, out: trickgym.Step) -> list[str]:
    """The invariants that do not hold."""
    states, pots, place = batch.states, batch.game.name == "okinawa_pots", np.arange(52)
    size = np.unpackbits(states["pack"].copy().view(np.uint8)).reshape(-1, 64).sum(axis=1)
    undealt = ((place >= states["dealt"][:, None]) & (place < size[:, None])) << states["deck"].astype(np.int64)
    places = np.hstack([states["hand"], states["played"], states["discards"], undealt, states["shown"][:, None] * pots])
    hand = states["hand"][np.arange(len(states)), states["turn"]]
    playable = np.packbits(out.action_mask[:, :56], axis=1, bitorder="little") @ (1 << np.arange(0, 56, 8))
    invariants = {
        "every card is in one place": (places.sum(axis=1) == states["pack"])
        & (np.bitwise_or.reduce(places, axis=1) == states["pack"]),
        "a game in progress has a legal move": out.action_mask.any(axis=1) == ~states["over"],
        "only held cards are legal": playable & ~hand & (1 << 52) - 1 == 0,
        "the seat to move is at the table": (states["turn"] >= 0) & (states["turn"] < states["players"]),
        "features are 0 or 1": np.bitwise_or.reduce(out.observation, axis=None) == 1,
        "rewards sum to zero": (np.abs(out.rewards.sum(axis=1)) < 1e-6) | (states["reward"] == RAW),
        "rewards come at the end of a deal": out.deal_done | ~out.rewards.any(axis=1),
        "the deal limit holds": states["deals"] + ~states["over"] <= states["max_deals"],
    }
    if pots:
        left = states["matched"].sum(axis=1) * (states["deals"] > 0)
        invariants["chips are conserved"] = states["score"].sum(axis=1) + left == 0
    return [invariant for invariant, holds in invariants.items() if not np.all(holds)]


def soak(name: str, steps: int) -> int:
    """All settings share one batch. Every tenth step is the rule bot's, and is not counted."""
    games = settings(name)
    states = np.concatenate([game.records(math.ceil(TABLES / len(games)), seed) for seed, game in enumerate(games)])
    batch = trickgym.Batch(games[0], states.astype(games[0].spec.rules.DTYPE), reuse_buffers=True)
    random, rule = (trickgym.load_agent(agent, name, 0) for agent in ("random", "rule"))
    out, made = batch.reset(), 0
    for turn in itertools.count(1):
        actions = (random if turn % 10 else rule).act_batch(out.observation, out.action_mask)
        out.observation.fill(2)  # so that a feature that is not written shows
        out, made = batch.step(actions), made + len(batch) * (turn % 10 > 0)
        if found := faults(batch, out):
            sys.exit(f"{name}, step {turn}: it is not so that {', or that '.join(found)}")
        if made >= steps:
            return made


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000_000)
    share = math.ceil(parser.parse_args().steps / len(trickgym.GAMES))
    print(f"Bounds checks are {'on' if numba.config.BOUNDSCHECK else 'OFF'}")
    for name in trickgym.GAMES:
        print(f"{name}: {soak(name, share):,} random steps under {len(settings(name)):,} settings, and no fault")
