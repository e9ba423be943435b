"""The agent `ismcts`: OpenSpiel's information set Monte Carlo tree search.

It is the Python bot, because the C++ one does not repeat its moves from a seed and cannot be given our worlds.
"""

from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from trickgym.agents.native.bots import NativeAgent
from trickgym.agents.native.games import openspiel
from trickgym.core.game import Game
from trickgym.support.errors import whole_number

DEFAULT_SIMULATIONS, MOST_SIMULATIONS = 1_000, 1_000_000
EXPLORATION = 2.0  # OpenSpiel's usual constant, which is for returns of about 1


class _RandomRollout:
    """An evaluator that plays one random game to its end, in C++."""

    def __init__(self, game: Any, rng: np.random.RandomState) -> None:
        self.play, self.rng, make = openspiel().evaluate_bots, rng, openspiel().make_uniform_random_bot
        self.bots = [make(player, rng.randint(2**31 - 1)) for player in range(game.num_players())]

    def prior(self, state: Any) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        return [(action, 1 / len(actions)) for action in actions]

    def evaluate(self, state: Any) -> list[float]:
        return self.play(state, self.bots, self.rng.randint(2**31 - 1))


def _make_bot(simulations: int, exploration: float, game: Any, seed: int) -> Any:
    rng, has_strings = np.random.RandomState(seed), game.get_type().provides_information_state_string
    return openspiel("open_spiel.python.algorithms.ismcts").ISMCTSBot(
        game,
        _RandomRollout(game, rng),
        exploration,
        simulations,
        random_state=rng,
        use_observation_string=not has_strings,  # in Spades that has the hand and every move
    )


class ISMCTSAgent(NativeAgent):
    def __init__(self, game: Game, seed: int | None, simulations: object) -> None:
        self.simulations = whole_number("the simulations in ismcts:N", simulations, 2, MOST_SIMULATIONS)
        super().__init__(partial(_make_bot, self.simulations, EXPLORATION * game.scale), game, seed)
        self.name = f"ismcts-v0:{self.simulations}"
        self.fingerprint = f"{self.name} OpenSpiel {version('open_spiel')}"

    def for_game(self, game: Game, seed: int | None) -> "ISMCTSAgent":
        return ISMCTSAgent(super().for_game(game, seed).game, seed, self.simulations)
