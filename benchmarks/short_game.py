"""How closely each algorithm solves okinawa_pots with ranks=2; or with --minutes, the best recipe with ranks=3."""

import argparse
import tempfile

import trickgym
from protocol import ALGORITHMS, on_all_cores
from timing import machine
from trickgym_app.tables import print_table

STEPS, SEED = 2_000_000, 20_263


def measure(recipe: str, ranks: int, changes: dict) -> list[str]:
    from trickgym_training import train

    game = trickgym.game("okinawa_pots", players=2, ranks=ranks)
    with tempfile.TemporaryDirectory() as folder:
        run = train(recipe, players=2, ranks=ranks, seed=SEED, score_against=[], out=folder, progress=False, **changes)
    return [run.config.algo, f"{run.steps:,}", f"{trickgym.exploitability(game, run.agent).value:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=ALGORITHMS)
    parser.add_argument("--minutes", type=float, help="train ranks=3 for this long on two threads")
    arguments = parser.parse_args()
    if arguments.minutes:
        rows = [measure("configs/short_pack.toml", 3, {"minutes": arguments.minutes, "exploitability": False})]
    else:
        jobs = [("okinawa_pots", 2, {"algo": name, "steps": STEPS, "threads": 1}) for name in arguments.algorithms]
        rows = list(on_all_cores(measure, jobs))
    title = f"ranks=3 after {arguments.minutes:g} minutes ({machine()})" if arguments.minutes else "ranks=2"
    print_table(title, ("", "decisions", "exact exploitability"), rows)


if __name__ == "__main__":
    main()
