"""A policy's weights, ready to give logits."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from trickgym.core.game import Game
from trickgym.networks import graph
from trickgym.networks.forward import forward
from trickgym.networks.graph import FlatShape, Shape
from trickgym.networks.plan import Plan, aligned_zeros
from trickgym.networks.standings import with_standings
from trickgym.support.arrays import Rows
from trickgym.support.threads import in_parts

FEWEST_ROWS_A_THREAD = 64


class Runner:
    """The suit-sharing network is compiled. NumPy runs flat ones. Any number of threads may share one runner."""

    def __init__(self, game: Game, shape: Shape | FlatShape, weights: Mapping[str, np.ndarray]) -> None:
        self._game, self._graph, self._weights = game, graph.policy_graph(game, shape), weights
        self._plan = Plan(self._graph) if isinstance(shape, Shape) else None
        self._has_standings = isinstance(shape, Shape) and shape.standings
        if self._plan:
            self._parameters = self._plan.flatten(weights)
            places = {name: self._plan.places(name) for name in ("suit_out", "table_out")}
            self._places = graph.logits(game, places, np.concatenate)

    def logits(self, rows: Rows, threads: int = 1) -> NDArray[np.float32]:
        if not self._plan:
            return graph.logits(
                self._game, graph.run(self._graph, self._weights, rows.astype(np.float32)), np.concatenate
            )
        plan, logits = self._plan, np.empty((len(rows), self._game.num_actions), np.float32)

        def work(part: slice) -> None:
            inputs = with_standings(self._game, rows[part]) if self._has_standings else rows[part]
            logits[part] = forward(plan, self._places, inputs, self._parameters, aligned_zeros(plan.activations)[None])

        in_parts(work, len(rows), min(threads, len(rows) // FEWEST_ROWS_A_THREAD))
        return logits
