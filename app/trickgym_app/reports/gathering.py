"""Finding curve files, and telling apart the runs of two configs that share a method's name."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from trickgym import Curve, TrickgymError
from trickgym.agents.registry import bare
from trickgym.evaluation.curves import CURVE_FILE, load_curves, stored_config
from trickgym.support import files

NO_PART_OF_A_METHOD = {"seed", "threads", "checks", "snapshots", "score_against", "exploitability", "protocol"}
NO_PART_OF_A_METHOD |= {"chosen", "version"}  # these say how the values were arrived at
WHOLE = ("against", "args")  # in these, a missing key is a difference


def gather_curves(places: Iterable[files.PathLike], opponent: str | None = None) -> list[Curve]:
    """The curves in files and folders: each run's first, or those against `opponent`, or "" for exploitability.

    A built-in agent's bare name stands for the newest version that a place has curves against.
    """
    curves: dict[Path, Curve] = {}
    for place in map(files.as_path, places):
        paths = [own for own in place.rglob("curve*.json") if opponent is not None or own.stem in ("curve", "curves")]
        wanted: dict[Path, Curve] = {}
        for path in map(Path.resolve, sorted(paths) if place.is_dir() else [place]):
            found = load_curves(path)
            for number, curve in enumerate(found):
                if (found[0].opponent if opponent is None else opponent) in (curve.opponent, bare(curve.opponent)):
                    wanted[path / f"curve-{number}" if found[1:] else path] = curve  # as if it were a run's folder
        if not wanted:
            kinds = {None: CURVE_FILE, "": "curve of exploitability"}
            raise TrickgymError(f"{place} holds no {kinds.get(opponent, f'curve against {opponent}')}")
        newest = max((curve.opponent for curve in wanted.values()), key=lambda name: (len(name), name))  # v10 after v9
        curves |= {path: curve for path, curve in wanted.items() if opponent is None or curve.opponent == newest}
    for method in {curve.method for curve in curves.values()}:
        curves |= _told_apart({path: curve for path, curve in curves.items() if curve.method == method})
    return list(curves.values())


def _told_apart(runs: dict[Path, Curve]) -> dict[Path, Curve]:
    """One method's runs get their folders in their names, if they share a seed or have different configs."""
    folders = {path: path.parent.parent if path.name.startswith("curve") else path.parent for path in runs}
    configs = {path: stored_config(path.parent) for path in runs}
    for folder in {*folders.values()}:
        if not _are_alike([config for path, config in configs.items() if folders[path] == folder]):
            raise TrickgymError(
                f"{folder} holds runs of different configs under one method's name; give each its own folder"
            )
    has_own_seeds = len({curve.seed for curve in runs.values()}) == len(runs)
    if len({*folders.values()}) == 1 or (has_own_seeds and _are_alike(list(configs.values()))):
        return runs
    root = os.path.commonpath(list(folders.values()))
    names = {path: folder.relative_to(root).as_posix() for path, folder in folders.items()}
    return {path: replace(curve, method=f"{curve.method} ({names[path]})") for path, curve in runs.items()}


def _are_alike(values: list[Any]) -> bool:
    """A key that only some of the configs have, as an earlier release's may lack one, makes no difference."""
    if not all(isinstance(value, dict) for value in values):
        return all(value == values[0] for value in values)
    return all(
        _are_alike(own) if key not in WHOLE else own.count(own[0]) == len(own)
        for key in {key for value in values for key in value} - NO_PART_OF_A_METHOD
        if (own := [value[key] for value in values if key in value])
    )
