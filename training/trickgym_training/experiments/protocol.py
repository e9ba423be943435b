"""The benchmark's protocol: pure self-play for a fixed number of decisions, judged by what the run never met."""

from typing import Any

from trickgym import TrickgymError
from trickgym.agents import registry as agents
from trickgym.evaluation.exact.solvable import is_solvable
from trickgym_training.runs.changes import changed
from trickgym_training.runs.config import Config
from trickgym_training.runs.recipes import Recipe, load_config, names_a_game, shipped_recipe

VERSION, STEPS, CHECKS = 2, 10_000_000, 10
JUDGES = ("rule-v0", "champion-v1")


def protocol_config(recipe: Recipe, **changes: Any) -> Config:
    """`load_config` under the protocol. A game's name stands for the winner of the algorithm's search in it.

    A game that can be solved is played one deal at a time, and judged by exact exploitability.
    """
    config, changes = load_config(recipe, **changes), {key: own for key, own in changes.items() if own is not None}
    if "minutes" in changes:
        raise TrickgymError("the protocol trains for a number of steps, and not of minutes")
    rules, is_solved = config.rules, is_solvable(config.rules)
    if names_a_game(recipe):
        tuned = shipped_recipe(recipe, config.algo, changes.get("version") and config.version, searched=True)
        config = load_config(tuned, **changes)
    judges = [] if is_solved else [name for name in JUDGES if agents.bare(name) in agents.names(rules)]
    protocol = {"steps": STEPS, "threads": 1, "checks": CHECKS, "score_against": judges, "exploitability": is_solved}
    config = changed(config, protocol | ({"options.max_deals": 1} if is_solved else {}), by_user=False)
    return load_config(config, **{"against": {}} | changes | {"protocol": VERSION})
