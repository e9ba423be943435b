"""Give the paired difference between two saved results on the same cards."""

import argparse
import json

import trickgym
from trickgym_app.tables import print_table, span


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs=2, metavar="RESULT", help="a file from eval --save, or a league's match")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def run(arguments: argparse.Namespace) -> None:
    one, other = map(trickgym.Result.load, arguments.results)
    difference = trickgym.compare(one, other)
    if arguments.json:
        about = {"format": "comparison", "version": 1, "results": [one.summary(), other.summary()]}
        print(json.dumps(about | difference._asdict(), indent=2))
        return
    figures = [(one.team, one.interval), (other.team, other.interval), ("the first less the second", difference)]
    title = f"{one.game}: {one.shuffles:,} {one.by} against {one.opponent}, seed {one.seed}"
    print_table(
        title, ["", "points a deal", "95% interval"], [[name, f"{own.mean:+.2f}", span(own)] for name, own in figures]
    )
    if difference.low <= 0 <= difference.high:
        print("These cards do not tell the two apart.")
