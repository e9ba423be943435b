"""Train every algorithm over several seeds in every game, and write the docs' table and learning curves.

The runs go under runs/table, and their curves into benchmarks/curves. A seed whose curves are there is not trained
again, and an interrupted one carries on. Delete an algorithm's curves to train it anew.
"""

import argparse
import itertools
import json
import re
import shutil
import time

import numpy as np

from protocol import ALGORITHMS, GAMES, on_all_cores
from release import CHECKOUT
from trickgym.evaluation.curves import Method, by_method
from trickgym_app.reports.figures import draw_curves, render
from trickgym_app.reports.gathering import gather_curves
from trickgym_app.reports.markup import to_markdown
from trickgym_app.standings import standings

CURVES, RUNS, DOCS = CHECKOUT / "benchmarks/curves", CHECKOUT / "runs/table", CHECKOUT / "docs"
TIME_FILE = "time.json"


def train_one(seed: int, game: str, algo: str) -> str:
    from trickgym_training import protocol_config
    from trickgym_training.experiments.seeds import one_seed

    (name, options), own, times = GAMES[game], f"{game}/{algo}/seed-{seed}", []

    def note_time(event) -> None:
        times.append((time.process_time(), event.steps, any(key.startswith("score/") for key in event.metrics)))

    curve = one_seed(
        protocol_config(name, algo=algo, seed=seed, **options), RUNS / game / algo, callback=note_time, progress=False
    )
    (CURVES / own).mkdir(parents=True, exist_ok=True)
    for path in (RUNS / own).glob("curve*.json"):
        shutil.copy(path, CURVES / own)
    spans = [(now[0] - then[0], now[1] - then[1]) for then, now in itertools.pairwise(times) if not now[2]]
    minutes = curve.steps[-1] * np.divide(*np.sum(spans, axis=0)) / 60 if spans else None  # without the checks
    (CURVES / own / TIME_FILE).write_text(json.dumps({"processor_minutes": minutes and round(minutes, 3)}) + "\n")
    return f"{own}: {curve.scores[-1]:+.3f}"


def methods_of(game: str) -> list[Method]:
    """Against the champion, or by exact exploitability."""
    opponent = "" if game == "short_pack" else "champion-v0"
    return by_method(gather_curves([CURVES / game / algo for algo in ALGORITHMS], opponent))


def minutes_table() -> str:
    def minutes(game: str, algo: str) -> str:
        times = [json.loads(path.read_text())["processor_minutes"] for path in (CURVES / game / algo).rglob(TIME_FILE)]
        return f"{np.median([*filter(None, times)]):.2f}"

    rows = [[game, *(minutes(game, algo) for algo in ALGORITHMS)] for game in GAMES]
    return "".join(
        f"| {' | '.join(row)} |\n" for row in (["Minutes", *ALGORITHMS], ["---", *["--:"] * len(ALGORITHMS)], *rows)
    )


def all_tables() -> str:
    """What `trickgym report` writes as seeds.md for each game, and then the runs' times."""
    reports = [to_markdown(standings(methods_of(game))) for game in GAMES]
    return "\n".join([*reports, minutes_table()])


def picture() -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7.5), layout="constrained")
    for axes, game in zip(figure.subplots(2, 2).flat, GAMES, strict=True):
        methods = methods_of(game)
        lines = draw_curves(axes, methods)
        if game == "okinawa":  # untrained bidding loses over 100 points a deal, which would flatten the rest
            axes.set_ylim(1.6 * min(method.results.mean() for method in methods), 2)
    figure.legend(
        lines, [method.name for method in methods], loc="outside lower center", ncols=len(lines), frameon=False
    )
    figure.suptitle(f"Pure self-play: the mean of {len(methods[0].curves)} seeds, with 95% intervals")
    return render(figure, "png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    jobs = itertools.product(range(parser.parse_args().seeds), GAMES, ALGORITHMS)
    missing = [
        (seed, game, algo)
        for seed, game, algo in jobs
        if not (CURVES / game / algo / f"seed-{seed}" / TIME_FILE).exists()
    ]
    for line in on_all_cores(train_one, missing) if missing else ():
        print(line, flush=True)
    tables, page = all_tables(), DOCS / "results.md"
    before, after = re.split("<!-- table -->.*<!-- /table -->", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    page.write_text(f"{before}<!-- table -->\n{tables}<!-- /table -->{after}", encoding="utf-8")
    (DOCS / "algorithms.png").write_bytes(picture())
    print(tables)


if __name__ == "__main__":
    main()
