"""Exact exploitability: the solver's speed beside OpenSpiel's in Leduc, the built-in agents' figures in the short game,
and how much of the exact gain a trained exploiter finds."""

import argparse
import resource
import tempfile
import time

import pyspiel
import torch
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability as openspiel

import trickgym
from timing import figure, machine
from trickgym.evaluation.exact import tree
from trickgym.evaluation.exact.short.tree import tree_of
from trickgym_app.tables import print_table
from trickgym_training import MLP, exploit, save_agent

POTS, SEED, DEALS = "okinawa_pots", 20_264, 200_000
PARTS = ("leduc", "agents", "exploiters")


def timed(game: trickgym.Game, agent: str, **loading) -> list[str]:
    """The time includes building the game's tree, and for `nash` solving it."""
    tree_of.cache_clear()
    start = time.perf_counter()
    value = trickgym.exploitability(game, agent, any_options=True, **loading).value
    return [f"{value:.4f}", f"{time.perf_counter() - start:.1f}"]


def agents(folder: str) -> None:
    games = [trickgym.game(POTS, players=2, ranks=ranks) for ranks in (2, 3)]
    torch.manual_seed(0)
    save_agent(MLP(games[0]), mlp := f"{folder}/mlp.safetensors", games[0])
    named = {name: (name, False) for name in ("random", "rule", "champion-v0", "nash")}
    named |= {"nash's likeliest moves": ("nash", True), "an untrained 2 × 256 MLP": (mlp, False)}
    for name in ("rule", "champion-v0", "random"):
        trickgym.exploitability(games[0], name, any_options=True)  # compile
    rows = [
        [label, *(cell for game in games for cell in timed(game, agent, deterministic=greedy))]
        for label, (agent, greedy) in named.items()
    ]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print_table(
        f"Exact exploitability ({machine()}); at most {peak:.1f} GiB",
        ("", "ranks=2", "seconds", "ranks=3", "seconds"),
        rows,
    )


def leduc() -> None:
    game, rows = pyspiel.load_game("leduc_poker"), []
    solvers = {
        "trickgym, with unfolding the game": lambda: trickgym.exploitability("leduc", "random").value,
        "trickgym, again": lambda: trickgym.exploitability("leduc", "random").value,
        "OpenSpiel in Python": lambda: openspiel.exploitability(game, policy.UniformRandomPolicy(game)),
        "OpenSpiel in C++": lambda: pyspiel.exploitability(game, pyspiel.UniformRandomPolicy(game)),
    }
    trickgym.exploitability("leduc", "random")  # compile
    tree.tree_of.cache_clear()
    for name, solver in solvers.items():
        start = time.perf_counter()
        rows.append([name, f"{solver():.4f}", f"{time.perf_counter() - start:.3f}"])
    print_table(f"Random play in Leduc poker ({machine()})", ("", "exploitability", "seconds"), rows)


def exploiters(folder: str, minutes: float) -> None:
    from trickgym_training import train

    short, rows = {"players": 2, "ranks": 3, "max_deals": 1, "seed": SEED, "checks": 1, "progress": False}, []
    trained = train("configs/okinawa_pots_ppo.toml", steps=1_000_000, out=f"{folder}/ppo", **short).policy
    for place, (label, agent) in enumerate({"rule": "rule", "ppo after a million decisions": trained}.items()):
        exact = trickgym.exploitability(POTS, agent, players=2, ranks=3).value
        gain = exploit(POTS, agent, minutes=minutes, deals=DEALS, out=f"{folder}/{place}", **short).gain
        rows.append([label, f"{exact:.3f}", f"{figure(gain.interval)}", f"{gain.mean / exact:.0%}"])
    print_table(
        f"ranks=3: exploiters of {minutes:g} minutes, over {DEALS:,} deals",
        ("against", "exact", "found", "share"),
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--minutes", type=float, default=0.25)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "leduc" in arguments.parts:
            leduc()
        if "agents" in arguments.parts:
            agents(folder)
        if "exploiters" in arguments.parts:
            exploiters(folder, arguments.minutes)


if __name__ == "__main__":
    main()
