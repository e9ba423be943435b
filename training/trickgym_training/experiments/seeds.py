"""One recipe over several seeds."""

import os
import re
from pathlib import Path
from typing import Any

import trickgym
from trickgym import Curve, TrickgymError
from trickgym.agents import registry
from trickgym.agents.loading import POLICY_FILE, name_of, resolve
from trickgym.agents.mixture import Mixture
from trickgym.core.winning import match_size
from trickgym.evaluation.curves import CURVE_FILE, stored_config
from trickgym.evaluation.match import match_length
from trickgym.evaluation.measures import EXPLOITABILITY, POINTS, WINS
from trickgym.support import files
from trickgym.support.errors import whole_number
from trickgym_training.common.ranks import join
from trickgym_training.experiments.sameness import check_same_code
from trickgym_training.runs.building import opponents, starting_point
from trickgym_training.runs.checks import wins_against
from trickgym_training.runs.config import Config
from trickgym_training.runs.recipes import Recipe, load_config
from trickgym_training.runs.resuming import carried_on, differences, read_config
from trickgym_training.runs.run import finish_run

PROTOCOL_DEALS = 10_000


def train_seeds(
    recipe: Recipe,
    seeds: int,
    out: str | os.PathLike[str],
    *,
    method: str | None = None,
    deals: int = PROTOCOL_DEALS,
    progress: bool = True,
    device: str = "cpu",
    trusted: bool = False,
    **changes: Any,
) -> list[Curve]:
    """Train `seeds` runs of a fixed number of steps, from the config's seed upwards, into `out/seed-N`.

    Each ends with `deals` deals against each of its `score_against`, and leaves a curve file for each. Its seed decides
    those deals. The first curves are returned. Seeds that `out` already holds carry on where they stopped. Under
    `reward="win"`, the curves are shares of wins, and the deals are played as whole games.
    """
    config = load_config(recipe, **changes)
    match_length(config.rules, deals, None)
    if method is not None and not (isinstance(method, str) and method):
        raise TrickgymError(f"method must be a name, not {method!r}")
    if join(device).size > 1:
        raise TrickgymError("seeds runs in one process; to use more machines, give each its own first seed (--seed)")
    if config.steps is None or config.minutes is not None:
        raise TrickgymError("runs over seeds need a fixed number of steps and no minutes; give steps (--steps)")
    if not config.score_against and not config.exploitability:
        raise TrickgymError("runs over seeds need a result: give score_against an agent")
    folder, count = files.as_path(out), whole_number("seeds", seeds, 2, 1_000)
    stored = {run: read_config(own) for run in sorted(folder.glob("seed-*")) if (own := stored_config(run))}
    for run, own in stored.items():
        _check_same(own, config, run)
    if first := next(iter(stored.values()), None):
        for bare in first.bare_agents:
            registry.announce_successor(first.pinned(bare))
        config = carried_on(first, config, {"seed"} | config.given & {"threads"}, (first if trusted else config).code)
    config, start = starting_point(config, trusted)
    configs = [config.model_copy(update={"seed": config.seed + n}) for n in range(count)]
    check_same_code(folder, any(folder.glob(f"seed-*/{POLICY_FILE}")), config, start, trusted)
    return [one_seed(own, out, method, deals, progress=progress, device=device, trusted=trusted) for own in configs]


def _check_same(stored: Config, config: Config, run: Path) -> None:
    if found := differences(stored, config, ("seed", "threads")):
        raise TrickgymError(f"{run} holds a run of another config ({found}); choose another folder")


def _is_by_wins(config: Config, out: files.PathLike) -> bool:
    """A folder from the first release has its curves in points, and keeps to them."""
    kept = map(Curve.load, files.as_path(out).glob("seed-*/curve*.json"))
    return config.rules.options["reward"] == "win" and all(curve.measure != POINTS for curve in kept)


def one_seed(
    config: Config, out: files.PathLike, method: str | None = None, deals: int = PROTOCOL_DEALS, **running: Any
) -> Curve:
    """Finish the config's run and its curves under `out`, and return the first. `running` is for `finish_run`."""
    folder, trusted = files.as_path(out) / f"seed-{config.seed}", running.get("trusted", False)
    config, rules = starting_point(config, trusted)[0], config.rules
    if stored := stored_config(folder):
        _check_same(read_config(stored), config, folder)
    names = [EXPLOITABILITY] * config.exploitability + config.score_against
    stems = [re.sub(r"[^A-Za-z0-9_.-]+", "_", name) for name in names[1:]]
    stems = [f"{stem}-{place}" if stem in stems[:place] else stem for place, stem in enumerate(stems)]
    paths = [folder / CURVE_FILE, *(folder / f"curve-{stem}.json" for stem in stems)]
    is_by_wins = _is_by_wins(config, out)
    match_seed: int | None = config.seed
    kept: dict[str, Curve] = {}
    if all(path.exists() for path in paths):
        kept = {name: Curve.load(path) for name, path in zip(names, paths, strict=True)}
        points = {name: list(zip(curve.steps, curve.scores, strict=True)) for name, curve in kept.items()}
        match_seed = kept[names[-1]].match_seed  # earlier releases noted none, and gave every run the deals of seed 0
    else:
        points = finish_run(config, folder, **running).curves
        if is_by_wins:  # a run of the first release noted no wins, so it has only the point that the match below scores
            points |= {name: points.get(wins_against(name), points[name][-1:]) for name in config.score_against}
    agent = trickgym.load_agent(folder / POLICY_FILE, rules, trusted=True)  # its config is the caller's own
    judges, curves = opponents(config, "score", trusted), []
    for name in names:
        steps, scores = map(list, zip(*points[name], strict=True))
        about: dict[str, Any] = {"measure": EXPLOITABILITY, "options": rules.options, "protocol": config.protocol}
        if name in judges:
            size = match_size(rules, deals) if is_by_wins else {"deals": deals}
            result = trickgym.evaluate(rules, agent, judges[name], seed=match_seed or 0, threads=config.threads, **size)
            if name in kept and kept[name].opponent != registry.versioned(result.opponent, rules):  # it is withdrawn
                steps, scores = steps[-1:], scores[-1:]
            scores[-1], measure = (result.win_rate, WINS) if is_by_wins else (result.mean, POINTS)
            familiar = is_familiar(name, config, trusted)
            about |= {"opponent": result.opponent, "measure": measure, "familiar": familiar, "match_seed": match_seed}
        curves.append(Curve(method or config.algo, rules.id, config.seed, steps, scores, **about))
    for curve, path in zip(curves, paths, strict=True):
        curve.save(path)
    return curves[0]


def is_familiar(opponent: str, config: Config, trusted: bool) -> bool:
    """Whether a run of `config` trains against that agent, under any name or path, alone or in a mixture."""

    def marks(name: str) -> set[str]:
        agent = resolve(config.agent(name), config.rules, 0, trusted=trusted)
        if isinstance(agent, Mixture):
            return {getattr(member, "fingerprint", None) or name_of(member) for member in agent.members}
        return {getattr(agent, "fingerprint", None) or registry.versioned(config.pinned(name), config.rules)}

    return any(marks(opponent) & marks(name) for name, share in config.against.items() if share)
