"""Steps a second of `TensorBatch`, with observations and a random legal move, beside `make_batch` and Pgx.

Pgx's Leduc is measured if it is installed, on whichever device JAX finds.
"""

import argparse
import os
from importlib.util import find_spec

import torch

import peers
import trickgym
from timing import TABLES, Work, batch_steps, machine, rates
from trickgym.engine.bits import count, nth
from trickgym.engine.cards import CARDS
from trickgym.engine.flow import read_mask
from trickgym.engine.jit import RowKernel
from trickgym.engine.rng import Stream, below, seeds
from trickgym_app.tables import print_table
from trickgym_training import TensorBatch
from trickgym_training.device.launch import launch

GPU_TABLES = 262_144
STEPS_A_WAIT = 16


@RowKernel
def choose_at_random(table, masks, rngs, actions):
    cards, calls = read_mask(masks[table])
    place = below(rngs[table : table + 1], count(cards) + count(calls))
    actions[table] = nth(cards, place) if place < count(cards) else CARDS + nth(calls, place - count(cards))


def tensor_steps(name: str, tables: int, device: str) -> Work:
    batch = TensorBatch(name, tables, seed=0, device=device, reuse_buffers=True)
    masks, actions = batch.reset().action_mask, torch.zeros(tables, dtype=torch.int64, device=device)
    rngs = torch.from_numpy(seeds(0, Stream.AGENTS, tables)).to(device)

    def work() -> int:
        for _ in range(STEPS_A_WAIT):
            launch(choose_at_random, None, tables, masks, rngs, actions)
            batch.step(actions)
        batch.check()
        return STEPS_A_WAIT * tables

    return work


def measure(device: str, games: tuple[str, ...] = ("okinawa", "leduc"), tables: int | None = None) -> dict[str, float]:
    """Steps a second, by what was measured."""
    tables, works = tables or (TABLES if device == "cpu" else GPU_TABLES), {}
    for name in games:
        works[f"{name}, TensorBatch on {device}, {tables:,} tables"] = tensor_steps(name, tables, device)
        works[f"{name}, make_batch on one core, {TABLES:,} tables"] = batch_steps(name)
    if find_spec("pgx"):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of the GPU's memory
        import jax

        works[f"Pgx's Leduc on {jax.default_backend()}, {tables:,} tables"] = peers.pgx_leduc(tables)[0]
    return rates(works)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--games", nargs="+", default=trickgym.GAMES)
    parser.add_argument("--tables", type=int, help=f"default: {TABLES:,} on the CPU, and {GPU_TABLES:,} on a GPU")
    arguments = parser.parse_args()
    speeds = measure(arguments.device, tuple(arguments.games), arguments.tables)
    where = machine() if arguments.device == "cpu" else torch.cuda.get_device_name(arguments.device)
    print_table(f"Random play ({where})", ("", "steps a second"), [(row, f"{v:,.0f}") for row, v in speeds.items()])
