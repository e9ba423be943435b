"""Trained networks, ready to give logits."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from trickgym.core.game import Game
from trickgym.networks import graph
from trickgym.networks.checkpoint import Checkpoint, covers, describe_options, options_apart
from trickgym.networks.forward import forward
from trickgym.networks.graph import FlatShape, Shape
from trickgym.networks.plan import Plan, aligned_zeros
from trickgym.networks.standings import with_standings
from trickgym.support.arrays import Rows
from trickgym.support.errors import TrickgymError
from trickgym.support.threads import in_parts

FEWEST_ROWS_A_THREAD = 64


class Runner(ABC):
    """A network of any kind, which was trained under `settings` and is known by its `content`.

    It never changes, so any number of agents and threads may share it.
    """

    history = False
    greedy = False  # whether its logits are action values
    shares_suits = False
    checkpoint: Checkpoint | None = None

    def __init__(self, name: str, settings: Sequence[Game], content: bytes) -> None:
        self.name, self.settings = name, settings
        self.digests = [hashlib.sha256(content + bytes([greedy])).hexdigest() for greedy in (False, True)]

    @abstractmethod
    def logits(self, rows: Rows, threads: int) -> NDArray[np.float32]:
        """The output for every action, legal or not."""

    def for_game(self, game: Game, any_options: bool) -> "Runner":
        """The network that plays `game`, if it was trained for those rules."""
        if self.settings[0].id != game.id:
            raise TrickgymError(f"{self.name} was trained for {self.settings[0].id}, not {game.id}")
        if not any_options and not covers(self.settings, game):
            nearest = min(self.settings, key=lambda own: len(options_apart(own, game)))
            trained, asked = options_apart(nearest, game), options_apart(game, nearest)
            among = f" (the nearest of its {len(self.settings)} settings)" if len(self.settings) > 1 else ""
            raise TrickgymError(
                f"{self.name} was trained with {describe_options(trained)}{among}, not with {describe_options(asked)}. "
                "Give those options, or play it anyway with any_options=True (--any-options)"
            )
        return self


class BuiltInRunner(Runner):
    """A checkpoint of a built-in network, without torch. The suit-sharing one is compiled, and NumPy runs flat ones."""

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name, checkpoint.settings, checkpoint.content)
        self.checkpoint, self.greedy = checkpoint, checkpoint.greedy
        game, shape = checkpoint.settings[0], cast(Shape | FlatShape, checkpoint.shape)
        self._game, self._graph, self._weights = game, graph.policy_graph(game, shape), checkpoint.weights
        self.shares_suits = isinstance(shape, Shape)
        self._has_standings = isinstance(shape, Shape) and shape.standings
        if self.shares_suits:
            self._plan = Plan(self._graph)
            self._parameters = self._plan.flatten(checkpoint.weights)
            places = {name: self._plan.places(name) for name in ("suit_out", "table_out")}
            self._places = graph.logits(game, places, np.concatenate)

    def logits(self, rows: Rows, threads: int) -> NDArray[np.float32]:
        if not self.shares_suits:
            return graph.logits(
                self._game, graph.run(self._graph, self._weights, rows.astype(np.float32)), np.concatenate
            )
        plan, logits = self._plan, np.empty((len(rows), self._game.num_actions), np.float32)

        def work(part: slice) -> None:
            inputs = with_standings(self._game, rows[part]) if self._has_standings else rows[part]
            logits[part] = forward(plan, self._places, inputs, self._parameters, aligned_zeros(plan.activations)[None])

        in_parts(work, len(rows), min(threads, len(rows) // FEWEST_ROWS_A_THREAD))
        return logits
