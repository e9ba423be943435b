"""Give every algorithm the search of `trickgym tune` in every game, and write each winner as a recipe in configs/.

Every trial is kept in benchmarks/trials. One that is there is not trained again, so delete a search's file to redo it.
"""

import argparse
import shutil

from protocol import TRIALS, TUNED, on_all_cores
from release import CHECKOUT

RUNS = CHECKOUT / "runs/tuning"
ON_CALLS = {"ppo": "call_entropy", "psro": "call_entropy", "mmd": "call_temperature"}


def held_in_leduc(algo: str) -> dict:
    """Its 936 information sets need no wide network, and all its moves are calls."""
    on_calls = {f"{algo}.{ON_CALLS[algo]}": 1.0} if algo in ON_CALLS else {}
    return {"network": {"suit_width": 32, "table_width": 64}} | on_calls


def search(game: str, algo: str, trials: int) -> str:
    from trickgym_training import tune

    kept, folder = TRIALS / game / f"{algo}.json", RUNS / game / algo
    fixed = held_in_leduc(algo) if game == "leduc" else {}
    if kept.exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(kept, folder / "trials.json")
    found = tune(game, folder, algo=algo, trials=trials, progress=False, **fixed)
    found.save(kept)
    heading = f"# The recipe of {algo} for {game}: the best trial in {kept.relative_to(CHECKOUT).as_posix()}.\n"
    (CHECKOUT / f"configs/{game}_{algo}.toml").write_text(heading + found.to_toml(), encoding="utf-8")
    shutil.rmtree(folder)
    return f"{game}, {algo}: {len(found.trials)} trials, the best {found.ranking[0].score:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=TUNED, default=TUNED)
    parser.add_argument("--algorithms", nargs="+", choices=TUNED["okinawa"], default=TUNED["okinawa"])
    parser.add_argument("--trials", type=int, default=12)
    arguments = parser.parse_args()
    cells = [(game, algo) for game in arguments.games for algo in arguments.algorithms if algo in TUNED[game]]
    for line in on_all_cores(search, [(*cell, arguments.trials) for cell in cells]):
        print(line, flush=True)


if __name__ == "__main__":
    main()
