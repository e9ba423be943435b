"""Give the paired difference between two saved results on the same cards."""

import argparse
import json

import trickgym
from trickgym.evaluation.measures import UNITS
from trickgym_app.tables import cells, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs=2, metavar="RESULT", help="a file from eval --save, or a league's match")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def run(arguments: argparse.Namespace) -> None:
    one, other = map(trickgym.Result.load, arguments.results)
    difference = trickgym.compare(one, other)
    if arguments.json:
        about = {"format": "comparison", "version": 2, "measure": one.measure, **difference._asdict()}
        print(json.dumps(about | {"results": [one.summary(), other.summary()]}, indent=2))
        return
    rows = [[result.team, *cells(result.figure, one.measure)] for result in (one, other)]
    rows.append(["the first less the second", *cells(difference, one.measure, True)])
    title = f"{one.game}: {one.shuffles:,} {one.by} against {one.opponent}, seed {one.seed}"
    print_table(title, ["", UNITS[one.measure], "95% interval"], rows)
    if difference.low <= 0 <= difference.high:
        print("These cards do not tell the two apart.")
