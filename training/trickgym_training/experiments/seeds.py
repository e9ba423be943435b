"""One recipe over several seeds."""

import os
from pathlib import Path
from typing import Any

import trickgym
from trickgym import Curve, TrickgymError
from trickgym.agents.loading import POLICY_FILE
from trickgym.evaluation.match import match_length
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support import files
from trickgym.support.errors import whole_number
from trickgym_training.runs.config import Config
from trickgym_training.runs.folder import STATE_FILE
from trickgym_training.runs.recipes import Recipe, load_config, with_starting_shape
from trickgym_training.runs.run import train

CURVE_FILE = "curve.json"
PROTOCOL_DEALS, PROTOCOL_SEED = 10_000, 0


def train_seeds(
    recipe: Recipe,
    seeds: int,
    out: str | os.PathLike[str],
    *,
    method: str | None = None,
    deals: int = PROTOCOL_DEALS,
    progress: bool = True,
    **changes: Any,
) -> list[Curve]:
    """Train `seeds` runs of a fixed number of steps, from the config's seed upwards, into `out/seed-N`.

    Each ends with `deals` deals against `rule`. Seeds that `out` already holds carry on where they stopped.
    """
    config = with_starting_shape(load_config(recipe, **changes))
    match_length(deals, None)
    if config.steps is None or config.minutes is not None:
        raise TrickgymError("runs over seeds need a fixed number of steps and no minutes; give steps (--steps)")
    first = config.seed
    configs = [config.model_copy(update={"seed": first + n}) for n in range(whole_number("seeds", seeds, 2, 1_000))]
    folders = [files.as_path(out) / f"seed-{own.seed}" for own in configs]
    for own, folder in zip(configs, folders, strict=True):
        policy = folder / POLICY_FILE
        if policy.exists() and Checkpoint.load(policy).training.get("config") != own.model_dump():
            raise TrickgymError(f"{folder} holds a run of another config; choose another folder")
    return [
        _curve(own, folder, method or config.algo, deals, progress)
        for own, folder in zip(configs, folders, strict=True)
    ]


def _curve(config: Config, folder: Path, method: str, deals: int, progress: bool) -> Curve:
    rules = config.rules
    if (folder / CURVE_FILE).exists():
        kept = Curve.load(folder / CURVE_FILE)
        steps, scores = kept.steps, kept.scores
    else:
        begun = (folder / STATE_FILE).exists()
        run = train(config, out=folder, resume=begun, overwrite=not begun, progress=progress)
        steps, scores = zip(*run.curve, strict=True)
    result = trickgym.evaluate(rules, folder / POLICY_FILE, "rule", deals=deals, seed=PROTOCOL_SEED)
    curve = Curve(method, rules.id, config.seed, steps, [*scores[:-1], result.mean], result.opponent, rules.options)
    curve.save(folder / CURVE_FILE)
    return curve
