"""Trick-taking card games for reinforcement learning. Importing this registers them with PettingZoo and Gymnasium."""

import gymnasium
import pettingzoo

from trickgym.adapters.aec import TrickEnv, make
from trickgym.adapters.batch import Batch, Step, make_batch
from trickgym.adapters.game import Game, game
from trickgym.adapters.record import Record
from trickgym.adapters.replaying import imitation_arrays, replay
from trickgym.agents.base import Agent
from trickgym.agents.loading import AgentError, load_agent
from trickgym.evaluation.curves import Curve
from trickgym.evaluation.leagues import League, league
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
    "Curve",
    "Game",
    "IllegalActionError",
    "League",
    "Record",
    "Result",
    "Step",
    "TrickEnv",
    "TrickgymError",
    "evaluate",
    "game",
    "imitation_arrays",
    "league",
    "load_agent",
    "make",
    "make_batch",
    "replay",
]

for _name in GAMES:
    _id = f"trickgym/{game(_name).id}"
    pettingzoo.register("aec", _id, "trickgym:make", kwargs={"name": _name})
    gymnasium.register(
        _id,
        "trickgym.solo.single:SoloEnv",
        vector_entry_point="trickgym.solo.vector:SoloVectorEnv",
        kwargs={"name": _name},
        order_enforce=False,  # wrappers would hide action_masks()
        disable_env_checker=True,
    )
