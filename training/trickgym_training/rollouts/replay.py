"""A replay buffer of transitions, with their bits packed. It is kept in the host's memory."""

from typing import Any

import numpy as np

from trickgym_training.rollouts.packing import Columns
from trickgym_training.rollouts.transitions import Transitions


class Replay:
    """A replay buffer. Get one from `setup.replay`.

    It keeps the latest `capacity` transitions, or as a `reservoir` a uniform sample of all that it was given.
    """

    def __init__(self, columns: Columns, capacity: int, reservoir: bool, rng: np.random.Generator) -> None:
        self.columns, self.reservoir, self.rng = columns, reservoir, rng
        self.rows, self.seen = np.zeros((capacity, columns.dtype.itemsize), np.uint8), 0

    def __len__(self) -> int:
        return min(self.seen, len(self.rows))

    def add(self, batch: Transitions) -> None:
        """Store transitions as the collector gave them, with no hands and no columns of your own."""
        if batch.own or batch.store.columns != self.columns:
            raise ValueError("a replay buffer keeps only the collector's own columns, without hands")
        places, capacity = self.seen + np.arange(len(batch)), len(self.rows)
        if self.reservoir:  # Vitter's algorithm R
            places = np.where(places < capacity, places, self.rng.integers(places + 1))
            kept = np.flatnonzero(places < capacity)
        else:
            kept = np.arange(len(batch))[-capacity:]
        self.rows[places[kept] % capacity] = self.columns.pack(batch[kept])
        self.seen += len(batch)

    def sample(self, size: int) -> Transitions:
        """`size` transitions, drawn with replacement; none if it is empty."""
        drawn = self.rng.integers(len(self), size=size if self.seen else 0)
        return self.columns.unpack(self.rows.take(drawn, axis=0))

    def state_dict(self) -> dict[str, Any]:
        return {"seen": self.seen, "rows": self.rows[: len(self)]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seen = int(state["seen"])
        self.rows[: len(self)] = self.columns.checked(state["rows"])
