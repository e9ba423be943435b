"""Transitions that are kept for long: rows of a structured array, with their zeros and ones packed eight to a byte."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor

from trickgym import Game
from trickgym_training.rollouts.transitions import Transitions

PLAIN_COLUMNS = {
    "action": "u1",
    "log_prob": "f4",
    "value": "f4",
    "next_value": "f4",
    "reward": "f4",
    "end": "?",
    "table": "u4",
    "episode": "u4",
    "seat": "u1",
    "side": "u1",
    "behaviour": "u1",
}


@dataclass(frozen=True)
class Columns:
    """The columns that transitions have, and the `device` that they are read on. A run's state holds such rows."""

    game: Game
    history: bool
    hands: bool
    device: torch.device

    @cached_property
    def bits(self) -> dict[str, int]:
        features, actions = self.game.observation_size + self.history * self.game.history_size, self.game.num_actions
        sizes = {"observation": features, "mask": actions, "next_observation": features, "next_mask": actions}
        return sizes | ({"hands": self.game.hands_size} if self.hands else {})

    @cached_property
    def dtype(self) -> np.dtype:
        packed = [(name, "u1", (-(-size // 8),)) for name, size in self.bits.items()]
        return np.dtype([*PLAIN_COLUMNS.items(), *packed], align=True)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset([*PLAIN_COLUMNS, *self.bits])

    def pack(self, batch: Transitions) -> np.ndarray:
        """A row of bytes for each transition."""
        rows = np.zeros(len(batch), self.dtype)
        for name in self.names:
            column = batch.stored(name).cpu().numpy()
            rows[name] = np.packbits(column.view(np.uint8), axis=1) if name in self.bits else column
        return rows.view(np.uint8).reshape(len(rows), self.dtype.itemsize)

    def unpack(self, packed: np.ndarray) -> Transitions:
        return Transitions(PackedRows(self, packed.view(self.dtype)[:, 0]), torch.arange(len(packed)))

    def checked(self, packed: np.ndarray) -> np.ndarray:
        """Rows from a file."""
        if packed.dtype != np.uint8 or packed.shape[1:] != (self.dtype.itemsize,):
            raise ValueError(f"transitions must be rows of {self.dtype.itemsize} bytes")
        rows = packed.view(self.dtype)
        if (rows["action"] >= self.game.num_actions).any() or (rows["seat"] >= self.game.layout.seats).any():
            raise ValueError("a transition has an action or a seat that the game lacks")
        return packed


class PackedRows:
    """A `Store` that unpacks a column when it is read."""

    def __init__(self, columns: Columns, rows: np.ndarray) -> None:
        self.columns, self._rows = columns, rows
        self.readers: WeakSet[Transitions] = WeakSet()

    def read(self, name: str, rows: Tensor) -> Tensor:
        column = self._rows[name].take(rows.numpy(), axis=0)
        if name in PLAIN_COLUMNS:
            return torch.from_numpy(column.astype(np.int64) if column.dtype.kind == "u" else column)
        bits = np.unpackbits(column, axis=1, count=self.columns.bits[name])
        return torch.from_numpy(bits.view(bool if name.endswith("mask") else np.int8))
