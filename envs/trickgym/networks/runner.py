"""A policy's weights, ready to give logits."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from trickgym.core.game import Game
from trickgym.networks import graph
from trickgym.networks.forward import forward
from trickgym.networks.graph import FlatShape, Shape
from trickgym.networks.plan import Plan, aligned_zeros
from trickgym.support.arrays import Rows


class Runner:
    """The suit-sharing network is compiled. NumPy runs flat ones. Any number of threads may share one runner."""

    def __init__(self, game: Game, shape: Shape | FlatShape, weights: Mapping[str, np.ndarray]) -> None:
        self._game, self._graph, self._weights = game, graph.policy_graph(game, shape), weights
        self._plan = Plan(self._graph) if isinstance(shape, Shape) else None
        if self._plan:
            self._parameters = self._plan.flatten(weights)
            places = {name: self._plan.places(name) for name in ("suit_out", "table_out")}
            self._places = graph.logits(game, places, np.concatenate)

    def logits(self, rows: Rows) -> NDArray[np.float32]:
        if self._plan:
            return forward(
                self._plan, self._places, rows, self._parameters, aligned_zeros(self._plan.activations)[None]
            )
        return graph.logits(self._game, graph.run(self._graph, self._weights, rows.astype(np.float32)), np.concatenate)
