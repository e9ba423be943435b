"""Finding curve files, and telling apart the runs of two configs that share a method's name."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from trickgym import Curve, TrickgymError
from trickgym.agents.loading import POLICY_FILE
from trickgym.evaluation.curves import CURVE_FILE
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support import files


def gather_curves(places: Iterable[files.PathLike], opponent: str | None = None) -> list[Curve]:
    """The curves in files and folders: each run's first, or those against `opponent`, or "" for exploitability."""
    curves: dict[Path, Curve] = {}
    for place in map(files.as_path, places):
        pattern = CURVE_FILE if opponent is None else "curve*.json"
        found = {
            path.resolve(): Curve.load(path) for path in (sorted(place.rglob(pattern)) if place.is_dir() else [place])
        }
        if not (wanted := {path: curve for path, curve in found.items() if opponent in (None, curve.opponent)}):
            kind = (
                CURVE_FILE
                if opponent is None
                else f"curve against {opponent}"
                if opponent
                else "curve of exploitability"
            )
            raise TrickgymError(f"{place} holds no {kind}")
        curves |= wanted
    for method in {curve.method for curve in curves.values()}:
        curves |= _told_apart({path: curve for path, curve in curves.items() if curve.method == method})
    return list(curves.values())


def _told_apart(runs: dict[Path, Curve]) -> dict[Path, Curve]:
    """One method's runs get their folders in their names, if they share a seed or have different configs."""
    folders = {path: path.parent.parent if path.name.startswith("curve") else path.parent for path in runs}
    if len({*folders.values()}) == 1:
        return runs
    configs = [config for path in runs if (config := _config_beside(path))]
    is_alike = all(config[key] == configs[0][key] for config in configs for key in config.keys() & configs[0].keys())
    if is_alike and len({curve.seed for curve in runs.values()}) == len(runs):
        return runs
    root = os.path.commonpath(list(folders.values()))
    names = {path: folder.relative_to(root).as_posix() for path, folder in folders.items()}
    return {path: replace(curve, method=f"{curve.method} ({names[path]})") for path, curve in runs.items()}


def _config_beside(path: Path) -> dict[str, Any]:
    policy = path.with_name(POLICY_FILE)
    config = Checkpoint.load(policy).training.get("config") if policy.exists() else None
    return {key: value for key, value in config.items() if key != "seed"} if isinstance(config, dict) else {}
