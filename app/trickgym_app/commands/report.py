"""Compare runs over seeds, ours or your own, from their curve files."""

import argparse
from pathlib import Path

from trickgym import Curve
from trickgym.evaluation.curves import by_method
from trickgym_app.reports.gathering import gather_curves
from trickgym_app.reports.seeds import seeds_tables, write_seeds
from trickgym_app.tables import print_written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="PATH", help="a curve file, or a folder with curve.json files"
    )
    parser.add_argument("--out", default="runs/report", metavar="DIR", help="for the report (default: runs/report)")
    measure = parser.add_mutually_exclusive_group()
    measure.add_argument(
        "--against", metavar="AGENT", help="report the curves against this opponent (default: each run's first)"
    )
    measure.add_argument("--exploitability", action="store_true", help="report the curves of exact exploitability")


def run(arguments: argparse.Namespace) -> None:
    report(gather_curves(arguments.runs, "" if arguments.exploitability else arguments.against), arguments.out)


def report(curves: list[Curve], out: str) -> None:
    for table in seeds_tables(by_method(curves)):
        table.print()
    print_written(write_seeds(curves, out))
