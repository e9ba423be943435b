"""The benchmark's protocol: pure self-play for a fixed number of decisions, judged by what the run never met."""

from typing import Any

from trickgym import TrickgymError
from trickgym.agents import registry as agents
from trickgym.evaluation.exact.solvable import is_solvable
from trickgym.support import files
from trickgym_training.runs.config import Config
from trickgym_training.runs.recipes import Recipe, load_config, mark_given, names_a_game

VERSION, STEPS, CHECKS = 2, 10_000_000, 10
JUDGES = ("rule-v0", "champion-v1")


def protocol_config(recipe: Recipe, **changes: Any) -> Config:
    """`load_config` under the protocol. A game's name stands for the algorithm's recipe that was tuned for it.

    A game that can be solved is played one deal at a time, and judged by exact exploitability.
    """
    config, changes = load_config(recipe, **changes), {key: own for key, own in changes.items() if own is not None}
    if "minutes" in changes:
        raise TrickgymError("the protocol trains for a number of steps, and not of minutes")
    rules, is_solved = config.rules, is_solvable(config.rules)
    if names_a_game(recipe) and not config.code:
        tuned = files.shipped("configs") / f"{rules.name}_{config.algo}.toml"
        recipe = tuned if tuned.exists() else recipe
    judges = [] if is_solved else [name for name in JUDGES if name.partition("-")[0] in agents.names(rules)]
    protocol = {"steps": STEPS, "threads": 1, "checks": CHECKS, "score_against": judges, "exploitability": is_solved}
    protocol |= {"max_deals": 1} if is_solved else {}
    given = config.model_dump(exclude_unset=True, exclude=protocol.keys() - changes.keys())
    config = load_config(recipe, **protocol | {"against": {}} | changes | {"protocol": VERSION})
    mark_given(config, {"against": {}, **given})  # so a folder outlasts a change of the protocol or of the recipe
    return config
