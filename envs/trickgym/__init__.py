"""Trick-taking card games for reinforcement learning. Importing this registers them with PettingZoo."""

import pettingzoo

from trickgym.adapters.aec import TrickEnv, make
from trickgym.adapters.batch import Batch, Step, make_batch
from trickgym.adapters.game import Game, game
from trickgym.agents.base import Agent
from trickgym.agents.loading import AgentError, load_agent
from trickgym.evaluation.match import evaluate
from trickgym.evaluation.result import Result
from trickgym.games import NAMES as GAMES
from trickgym.support.errors import IllegalActionError, TrickgymError

__version__ = "0.1.0"
__all__ = [
    "GAMES",
    "Agent",
    "AgentError",
    "Batch",
    "Game",
    "IllegalActionError",
    "Result",
    "Step",
    "TrickEnv",
    "TrickgymError",
    "evaluate",
    "game",
    "load_agent",
    "make",
    "make_batch",
]

for _name in GAMES:
    pettingzoo.register("aec", f"trickgym/{game(_name).id}", "trickgym:make", kwargs={"name": _name})
