"""What an agent is."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from trickgym.core.game import Game
from trickgym.engine.rng import Stream, seeds
from trickgym.support.arrays import Floats, Ints, Rows, as_array, zeros_and_ones
from trickgym.support.console import printable
from trickgym.support.errors import TrickgymError


class Agent(Protocol):
    """Anything with `act`.

    It may also have `act_batch(observations, masks)`, `probabilities_batch(observations, masks)`, `reseed(seed)`,
    a `name`, and `history = True` to be given observations with the deal's moves.
    """

    def act(self, observation: Mapping[str, Any]) -> int:
        """A legal action, given `{"observation": …, "action_mask": …}`."""


class BatchAgent(ABC):
    """The base of the built-in agents, which decide for many tables at once and keep no memory."""

    history = False
    reads_observations = True
    treats_suits_alike = False  # whether only the order of the side suits matters to it, and not which suits they are
    breaks_no_ties = False  # whether not even that order matters, because equal moves get equal probabilities
    is_pure = False  # whether `prefer` draws no random numbers, and answers even in a position that cannot arise
    threads = 1  # that it may share a batch among; its moves do not depend on that

    def __init__(self, name: str, game: Game, seed: int | None = None) -> None:
        self.name, self.game = name, game
        self.reseed(seed)

    def __repr__(self) -> str:
        return printable(f"<agent {self.name} for {self.game.id}>")

    @abstractmethod
    def choose(self, observations: Rows, masks: Rows) -> Ints:
        """`act_batch` for checked arrays."""

    def weigh(self, observations: Rows, masks: Rows) -> Floats:
        """`probabilities_batch` for checked arrays."""
        return np.eye(masks.shape[1])[self.choose(observations, masks)] * masks

    def prefer(self, observations: Rows, masks: Rows) -> Floats:
        """`probabilities` for checked arrays."""
        return self.weigh(observations, masks)

    def likeliest(self, observations: Rows, masks: Rows) -> Ints:
        """The action that `prefer` favours most."""
        return self.prefer(observations, masks).argmax(axis=1)

    def reseed(self, seed: int | None) -> None:
        self.rng = seeds(seed, Stream.AGENTS)

    def for_game(self, game: Game, seed: int | None) -> Self:
        """A copy with random numbers of its own, if this agent can play `game`."""
        if game.id != self.game.id:
            raise TrickgymError(f"the agent {self.name} plays {self.game.id}, not {game.id}")
        twin = copy.copy(self)
        twin.game = game
        twin.reseed(seed)
        return twin

    def act(self, observation: Mapping[str, Any]) -> int:
        """An action for one observation of an AEC environment."""
        return int(self.choose(*self._one(observation))[0])

    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> Ints:
        """An action for each row. A row with no legal action, as at a finished table, gets 0."""
        return self.choose(*self._many(observations, masks))

    def probabilities(self, observation: Mapping[str, Any]) -> Floats:
        """How much the agent favours each action. A deterministic policy takes the likeliest."""
        return self.prefer(*self._one(observation))[0]

    def probabilities_batch(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """How likely the agent is to take each action, so 1 for a deterministic one's. A finished table gets zeros."""
        return self.weigh(*self._many(observations, masks))

    def check_history(self, observations: Rows) -> None:
        if self.history and observations.shape[1] == self.game.observation_size:
            raise TrickgymError(f"{self.name} was trained with history=True, so its environment needs that too")

    def _one(self, observation: Mapping[str, Any]) -> tuple[Rows, Rows]:
        if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
            raise TrickgymError('an agent takes a dict of "observation" and "action_mask", as env.last() gives')
        rows, masks = self._many(*(as_array(key, observation[key])[None] for key in ("observation", "action_mask")))
        if not masks.any():
            raise TrickgymError("the action mask is empty: the game is over, or this seat is not to move")
        return rows, masks

    def _many(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Rows, Rows]:
        rows = self.game.rows(observations, ndim=2, keep_history=self.history, is_read=self.reads_observations)
        masks = as_array("the action masks", masks)
        if masks.shape != (len(rows), self.game.num_actions) or masks.dtype.kind not in "biuf":
            shape = (len(rows), self.game.num_actions)
            raise TrickgymError(f"the action masks must be numbers of shape {shape}, not {masks.dtype} {masks.shape}")
        return rows, zeros_and_ones("the action masks", masks)
