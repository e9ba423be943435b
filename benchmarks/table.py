"""Train the baselines under the protocol, play them head to head, and write the results into the docs.

The runs go under runs/table, and their curves into benchmarks/curves. A seed whose curves are there is not trained
again, unless a missing match needs its policy, and an interrupted one carries on. Delete a cell's folders to redo it.
"""

import argparse
import itertools
import shutil

from protocol import BLIND, CURVES, MATCH_FILE, METHODS, RUNS, SEEDS, TRIALS, TUNED, on_all_cores
from table_matches import play_matches
from table_pages import write_pages


def train_one(game: str, method: str, seed: int) -> str:
    from trickgym_training import protocol_config
    from trickgym_training.experiments.seeds import one_seed

    changes = {"algo": "ppo", "ppo.symmetric_critic": True} if method == BLIND else {"algo": method}
    changes |= {"players": 2, "ranks": 3} if game == "short_pack" else {}
    config, own = protocol_config(recipes_of(game), seed=seed, **changes), f"{game}/{method}/seed-{seed}"
    curve = one_seed(config, RUNS / game / method, method, progress=False)
    (CURVES / own).mkdir(parents=True, exist_ok=True)
    for path in sorted((RUNS / own).glob("curve*.json")):  # curve.json comes last, and marks the seed as done
        shutil.copy(path, CURVES / own)
    return f"{own}: {curve.scores[-1]:+.3f}"


def recipes_of(game: str) -> str:
    return "okinawa_pots" if game == "short_pack" else game


def is_unplayed(game: str, seed: int) -> bool:
    return game in TUNED and not (CURVES / game / MATCH_FILE.format(seed)).exists()


def missing_runs(game: str, seed: int) -> list[tuple[str, str, int]]:
    folders = (CURVES, RUNS) if is_unplayed(game, seed) else (CURVES,)
    return [
        (game, method, seed)
        for method in METHODS[game]
        if not all((folder / game / method / f"seed-{seed}/curve.json").exists() for folder in folders)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="*", choices=METHODS, default=METHODS, help="with none, only write the pages")
    games = parser.parse_args().games
    for game in map(recipes_of, games):
        if untuned := [algo for algo in TUNED[game] if not (TRIALS / game / f"{algo}.json").exists()]:
            parser.error(f"{', '.join(untuned)} must first be tuned for {game}: run benchmarks/tuning.py")
    rounds = {(game, seed): missing_runs(game, seed) for game in games for seed in SEEDS}
    finished = on_all_cores(train_one, [run for runs in rounds.values() for run in runs])
    for (game, seed), runs in rounds.items():
        for line in itertools.islice(finished, len(runs)):
            print(line, flush=True)
        if is_unplayed(game, seed):
            play_matches(game, seed)
    finished.close()
    write_pages()


if __name__ == "__main__":
    main()
