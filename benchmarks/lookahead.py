"""What the search of `examples/own_search.py` gains over its bare policy, how fast it is, and what a fork costs."""

import argparse
import sys
from pathlib import Path

import numpy as np

import trickgym
from timing import figure, machine, rates
from trickgym.evaluation.intervals import mean_interval
from trickgym_app.tables import print_table
from trickgym_training import TensorBatch

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))
from own_search import GAME, WORLDS, Searcher, trained_policy

POSITIONS, SEED = 1_000, 20_262


def strength(policy, deals: int) -> list[tuple[str, str]]:
    """The bare policy plays its likeliest move, which is stronger than sampling. Both meet `rule` on the same deals."""
    searching, bare = (
        trickgym.evaluate(GAME, own, "rule", deals=deals, seed=SEED) for own in (Searcher(policy), policy)
    )
    face_to_face = trickgym.evaluate(GAME, Searcher(policy), policy, deals=deals, seed=SEED)
    return [
        ("the search against the bare policy", figure(mean_interval(face_to_face.values))),
        ("the bare policy against rule", figure(mean_interval(bare.values))),
        ("the search against rule", figure(mean_interval(searching.values))),
        ("the gain against rule", figure(mean_interval(searching.values - bare.values))),
    ]


def speed(policy) -> list[tuple[str, str]]:
    """The positions are from all stages of a deal, and each has a choice."""
    batch = trickgym.make_batch(GAME, POSITIONS, seed=SEED, skip_forced=True)
    out = batch.reset()
    for _ in range(100):
        out = batch.step(policy.act_batch(out.observation, out.action_mask))
    searcher, rows = Searcher(policy), np.arange(POSITIONS).repeat(WORLDS)
    on_torch, as_bytes = TensorBatch.from_batch(batch), batch.take(rows).states.view(np.uint8)
    speeds = rates(
        {
            f"positions searched, {POSITIONS:,} at once": lambda: len(searcher.act_batch(*out[:2])),
            "worlds sampled": lambda: len(GAME.sample_worlds(out.observation, WORLDS, seed=0)),
            "tables forked by Batch.take": lambda: len(batch.take(rows)),
            "tables forked by TensorBatch.take": lambda: len(on_torch.take(rows)),
            "tables copied as plain bytes": lambda: len(as_bytes.copy()) // batch.states.itemsize,
        },
        rounds=5,
    )
    return [(name, f"{rate:,.0f}") for name, rate in speeds.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000, help="decisions to train for")
    parser.add_argument("--deals", type=int, default=2_000)
    arguments = parser.parse_args()
    trained = trained_policy(arguments.steps)
    title = f"{GAME.name}, after {arguments.steps:,} decisions; {WORLDS} worlds, {arguments.deals:,} deals"
    print_table(title, ("", "points a deal"), strength(trained, arguments.deals))
    print_table(machine(), ("", "a second"), speed(trained))
