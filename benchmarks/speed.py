"""Decisions a second beside other libraries, with a chart; then threads, large batches and start-up.

Run it on a quiet machine, with `make bench`, which installs the peers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import peers
import trickgym
from timing import PEER, TABLES, Work, aec_games, batch_steps, machine, openspiel, rates
from trickgym_app.tables import print_table

LARGE, LARGEST = 10_000, 100_000
CAVEAT = "Only the two Spades are the same game."

ONE_DEAL = """
import sys, trickgym
env = trickgym.make(sys.argv[1], max_deals=1)
env.reset(seed=0)
for agent in env.agent_iter():
    observation, reward, over, _, info = env.last()
    env.step(None if over else observation["action_mask"].argmax())
"""


def beside_peers(chart: Path) -> None:
    entries = {f"trickgym {g}, batch": (batch_steps(g), trickgym.game(g).observation_size) for g in trickgym.GAMES}
    entries |= {f"trickgym {name}, AEC": aec_games(trickgym.make(name)) for name in trickgym.GAMES}
    entries |= {
        "Pgx Leduc, batch, all cores": peers.pgx_leduc(),
        PEER: openspiel("spades"),
        "OpenSpiel Oh Hell": openspiel("oh_hell"),
        "RLCard bridge": peers.rlcard_bridge(),
        "PettingZoo Leduc": aec_games(peers.pettingzoo_leduc()),
    }
    speeds = rates({name: work for name, (work, _) in entries.items()})
    rows = [(name, f"{entries[name][1]:,}", f"{v:,.0f}", f"{v / speeds[PEER]:.2f}") for name, v in speeds.items()]
    print_table(f"Random play ({machine()}). {CAVEAT}", ("", "features", "decisions a second", "× Spades"), rows)
    draw({f"{name} ({entries[name][1]:,} features)": speed for name, speed in speeds.items()}, chart)


def draw(speeds: dict[str, float], path: Path) -> None:
    names, figure = sorted(speeds, key=speeds.get), Figure((8.5, 4.2), layout="constrained")
    axes = figure.subplots()
    colours = ["#17805a" if name.startswith("trickgym") else "#9aa3a8" for name in names]
    axes.bar_label(axes.barh(names, [speeds[name] for name in names], color=colours), fmt="{:,.0f}", padding=3)
    axes.set(xscale="log", xlim=(1e3, 6 * max(speeds.values())), xlabel="decisions a second, on a log scale")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Random play. {CAVEAT}", fontsize=11)
    figure.savefig(path, dpi=100)


def nanoseconds_a_table(name: str) -> dict[object, np.ndarray]:
    """In each round: `step` alone, by tables and threads; just filling the observations; and a decision of Spades."""
    agent, (spades, _) = trickgym.load_agent("random", name, seed=0), openspiel("spades")
    sizes = (TABLES, 1), (LARGE, 1), (LARGEST, 1), (LARGEST, 2)
    batches = {(n, k): trickgym.make_batch(name, n, 0, threads=k, reuse_buffers=True) for n, k in sizes}
    outs = {size: batch.reset() for size, batch in batches.items()}

    def step(size: tuple[int, int]) -> float:
        actions = agent.act_batch(outs[size].observation, outs[size].action_mask)
        return timed(lambda: len(batches[size].step(actions).done))

    def one_round() -> dict[object, float]:
        times = {PEER: np.median([timed(spades) for _ in range(20)])}
        times |= {size: np.median([step(size) for _ in range(max(3, 100_000 // size[0]))]) for size in sizes}
        return times | {
            "fill": np.median([timed(lambda: outs[sizes[0]].observation.fill(1) or TABLES) for _ in range(50)])
        }

    rounds = [one_round() for _ in range(60)][20:]  # the first ones spread the tables over all phases
    return {key: np.array([times[key] for times in rounds]) for key in rounds[0]}


def timed(work: Work) -> float:
    start = time.perf_counter_ns()
    count = work()
    return (time.perf_counter_ns() - start) / count


def bytes_a_table(name: str, tables: int) -> float:
    tracemalloc.start()
    batch = trickgym.make_batch(name, tables, 0, reuse_buffers=True)
    batch.step(batch.reset().action_mask.argmax(axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / tables


def scaling() -> None:
    columns = []
    for name in trickgym.GAMES:
        ns = nanoseconds_a_table(name)
        columns.append(
            {
                "ns a table, with 1,024": f"{np.median(ns[TABLES, 1]):.0f}",
                "× Spades": f"{np.median(ns[PEER] / ns[TABLES, 1]):.0f}",
                "time over that of filling the observation": f"{np.median(ns[TABLES, 1] / ns['fill']):.1f}",
                "time a table, 100,000 over 10,000": f"{np.median(ns[LARGEST, 1] / ns[LARGE, 1]):.2f}",
                "bytes a table, with 10,000 and 100,000": ", ".join(
                    f"{bytes_a_table(name, n):.0f}" for n in (LARGE, LARGEST)
                ),
                "two threads over one, with 100,000": f"{np.median(ns[LARGEST, 1] / ns[LARGEST, 2]):.2f}",
                "seconds to a first deal, and once compiled": ", ".join(f"{s:.1f}" for s in start_up(name)),
            }
        )
    rows = [(label, *(column[label] for column in columns)) for label in columns[0]]
    print_table("A batch's step alone, reusing buffers", ("", *trickgym.GAMES), rows)


def start_up(name: str) -> list[float]:
    """Seconds for a process that plays one deal: with nothing compiled, and then again."""
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", ONE_DEAL, name], env=environment, check=True)
            seconds.append(time.perf_counter() - start)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path(__file__).parent.parent / "docs/speed.png")
    beside_peers(parser.parse_args().chart)
    scaling()
