"""Trick-taking card games for reinforcement learning. Importing this registers them with PettingZoo and Gymnasium."""

from importlib import import_module
from typing import Any

from trickgym.agents.base import Agent
from trickgym.agents.loading import load_agent, mixture
from trickgym.agents.searching import with_search
from trickgym.core.batch import Batch, Step
from trickgym.core.game import Game, game, make_batch
from trickgym.core.registry import register, specs
from trickgym.evaluation.curves import Curve
from trickgym.evaluation.exact.nash import register_nash
from trickgym.evaluation.exact.values import Exploitability, expected_value, exploitability
from trickgym.evaluation.leagues import League, league
from trickgym.evaluation.match import evaluate
from trickgym.evaluation.result import Result, compare
from trickgym.games import register_built_in_games
from trickgym.interop.aec import TrickEnv, make
from trickgym.interop.registration import register_games
from trickgym.interop.replay import replay
from trickgym.records.imitation import imitation_arrays
from trickgym.records.record import Record
from trickgym.support.errors import AgentError, IllegalActionError, TrickgymError

__version__ = "0.3.0"
__all__ = [
    "GAMES",
    "Agent",
    "AgentError",
    "Batch",
    "Curve",
    "Exploitability",
    "Game",
    "IllegalActionError",
    "League",
    "Record",
    "Result",
    "Step",
    "TrickEnv",
    "TrickgymError",
    "compare",
    "evaluate",
    "expected_value",
    "exploitability",
    "game",
    "imitation_arrays",
    "league",
    "load_agent",
    "make",
    "make_batch",
    "mixture",
    "register",
    "replay",
    "with_search",
]

GAMES: tuple[str, ...]  # the names of all games, those from outside included


def __getattr__(name: str) -> Any:
    if name == "openspiel":  # it needs an extra, so it is imported when it is first used
        return import_module("trickgym.openspiel")
    if name != "GAMES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return tuple(specs())


register_built_in_games()
register_games()
register_nash()
