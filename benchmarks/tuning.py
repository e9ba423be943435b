"""Give every algorithm the same random search in every game, which is that of `trickgym tune`, and print the outcome.

Every trial is kept in benchmarks/trials. One that is there is not trained again, so delete a search's file to redo it.
"""

import argparse
import shutil

from protocol import ALGORITHMS, on_all_cores
from release import CHECKOUT
from trickgym.evaluation.measures import FORMATS
from trickgym_app.tables import print_table

TRIALS, RUNS = CHECKOUT / "benchmarks/trials", CHECKOUT / "runs/tuning"
GAMES = {"okinawa": ("psro",), "chamberlain": (), "okinawa_pots": (), "leduc": ("psro",)}  # and the further algorithms
ON_CALLS = {"ppo": "call_entropy", "psro": "call_entropy", "mmd": "call_temperature"}


def search(game: str, algo: str, trials: int) -> str:
    from trickgym_training import tune

    kept, folder = TRIALS / game / f"{algo}.json", RUNS / game / algo
    fixed = {f"{algo}.{ON_CALLS[algo]}": 1.0} if game == "leduc" and algo in ON_CALLS else {}  # all its moves are calls
    folder.mkdir(parents=True, exist_ok=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(kept, folder / "trials.json") if kept.exists() else shutil.rmtree(folder)
    found = tune(game, folder, algo=algo, trials=trials, progress=False, **fixed)
    found.save(kept)
    shutil.rmtree(folder)
    return f"{game}, {algo}: {len(found.trials)} trials, the best {found.ranking[0].score:.3f}"


def report() -> None:
    from trickgym_training import Tuning

    rows = []
    for path in sorted(TRIALS.glob("*/*.json")):
        found = Tuning.load(path)
        scores = [found.ranking[place].score for place in (0, len(found.trials) // 2, -1)]
        cells = ["diverged" if own is None else f"{own:{FORMATS[found.measure]}}" for own in scores]
        rows.append([path.parent.name, path.stem, ", ".join(found.edges), str(len(found.trials)), *cells])
    header = "game", "algo", "best at an edge", "trials", "best", "middle", "worst"
    print_table("Points a deal against rule-v0, or exact exploitability in leduc", header, rows, names=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=GAMES)
    parser.add_argument("--algorithms", nargs="+", choices=(*ALGORITHMS, "psro"), default=(*ALGORITHMS, "psro"))
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--report", action="store_true", help="only print what has been measured")
    arguments = parser.parse_args()
    cells = [(game, algo) for game in arguments.games for algo in (*ALGORITHMS, *GAMES[game])]
    jobs = [(game, algo, arguments.trials) for game, algo in cells if algo in arguments.algorithms]
    for line in on_all_cores(search, jobs) if jobs and not arguments.report else ():
        print(line, flush=True)
    report()


if __name__ == "__main__":
    main()
