"""Compare runs over seeds, ours or your own, from their curve files."""

import argparse
from pathlib import Path

from trickgym import Curve, TrickgymError
from trickgym.evaluation.curves import by_method
from trickgym_app.reports import write_seeds
from trickgym_app.tables import print_methods, print_written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="PATH", help="a curve file, or a folder with curve.json files"
    )
    parser.add_argument("--out", default="runs/report", metavar="DIR", help="for the report (default: runs/report)")


def run(arguments: argparse.Namespace) -> None:
    paths: dict[Path, Path] = {}
    for path in arguments.runs:
        found = sorted(path.rglob("curve.json")) if path.is_dir() else [path]
        if not found:
            raise TrickgymError(f"{path} holds no curve.json")
        paths |= {file.resolve(): file for file in found}
    report([Curve.load(path) for path in paths.values()], arguments.out)


def report(curves: list[Curve], out: str) -> None:
    print_methods(by_method(curves))
    print_written(write_seeds(curves, out))
