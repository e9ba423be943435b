"""Each seat's own transitions: what it saw and did, and what it was paid until it next had to decide."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trickgym import Game
from trickgym.engine.jit import Kernel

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
    """What a transition is stored as: one row of a structured array, with its zeros and ones packed eight to a byte."""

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

    def to_bytes(self, rows: np.ndarray) -> np.ndarray:
        return rows.view(np.uint8).reshape(len(rows), self.dtype.itemsize)

    def from_bytes(self, stored: np.ndarray) -> np.ndarray:
        if stored.dtype != np.uint8 or stored.shape[1:] != (self.dtype.itemsize,):
            raise ValueError(f"transitions must be rows of {self.dtype.itemsize} bytes")
        rows = stored.copy().view(self.dtype)[:, 0]
        if (rows["action"] >= self.game.num_actions).any() or (rows["seat"] >= self.game.layout.seats).any():
            raise ValueError("a transition has an action or a seat that the game lacks")
        return rows

    def join(self, parts: list[np.ndarray]) -> np.ndarray:
        """Joining bytes is many times faster than joining structured arrays."""
        return np.concatenate([self.to_bytes(part) for part in parts]).view(self.dtype)[:, 0]


class Transitions:
    """A batch of transitions. Each attribute is a tensor with a row for each, made when it is first read.

    `batch[rows]` selects some, and `batch.having(name=tensor)` adds columns of your own, which are selected along.
    """

    observation: Tensor  # int8; a `Network` takes it as it is
    mask: Tensor  # bool
    action: Tensor
    log_prob: Tensor  # of the action, for the behaviour that chose it
    value: Tensor  # that network's, at the time
    reward: Tensor  # all that the seat was paid up to its next decision, or to the end
    end: Tensor  # the episode ended before the seat's next decision; the `next_` columns are then zeros
    next_observation: Tensor
    next_mask: Tensor
    next_value: Tensor
    hands: Tensor  # all seats' cards, for an asymmetric critic, if the collector was asked for them
    table: Tensor
    episode: Tensor  # how many that table had finished
    seat: Tensor
    side: Tensor  # the same for partners
    behaviour: Tensor  # which of those given to `collect` chose the action

    def __init__(self, columns: Columns, rows: np.ndarray, own: dict[str, Tensor] | None = None) -> None:
        self.columns, self.rows, self.own = columns, rows, own or {}
        vars(self).update(self.own)

    def __len__(self) -> int:
        return len(self.rows)

    def __getattr__(self, name: str) -> Tensor:
        if name.startswith("_") or name not in (self.rows.dtype.names or ()):
            raise AttributeError(f"these transitions have no column {name!r}")
        if name in PLAIN_COLUMNS:
            column = self.rows[name].astype(np.int64) if "u" in PLAIN_COLUMNS[name] else self.rows[name].copy()
        else:
            bits = np.unpackbits(self.rows[name], axis=1, count=self.columns.bits[name])
            column = bits.view(bool if name.endswith("mask") else np.int8)
        vars(self)[name] = torch.from_numpy(column).to(self.columns.device)
        return vars(self)[name]

    def __getitem__(self, chosen: Any) -> "Transitions":
        """`chosen` is a slice, a list of rows, or a flag for each row."""
        if isinstance(chosen, slice):
            return Transitions(self.columns, self.rows[chosen], {name: own[chosen] for name, own in self.own.items()})
        chosen = np.atleast_1d(chosen.cpu() if isinstance(chosen, Tensor) else chosen)
        rows = np.arange(len(self))[chosen] if chosen.dtype == bool else chosen
        places = torch.from_numpy(rows).to(self.columns.device)
        return Transitions(self.columns, self.rows.take(rows), {name: own[places] for name, own in self.own.items()})

    def having(self, **columns: Tensor) -> "Transitions":
        for name, column in columns.items():
            if len(column) != len(self):
                raise ValueError(f"the column {name} has {len(column)} rows, and the transitions {len(self)}")
        return Transitions(self.columns, self.rows, self.own | columns)

    def sum_ahead(self, values: Tensor, decay: Tensor | float = 1.0, *, whole_table: bool = False) -> Tensor:
        """For each transition, its value plus `decay` times the sum of its seat's next one, within its episode.

        With `whole_table` the next one is any seat's. The batch must be in the order that `collect` gave it.
        """
        if values.shape != (len(self),):
            raise ValueError(
                f"sum_ahead takes one value for each of {len(self)} transitions, not {tuple(values.shape)}"
            )
        sums = values.detach().cpu().numpy().astype(np.float32)
        decays = torch.as_tensor(decay, dtype=torch.float32).cpu().expand(len(self)).contiguous().numpy()
        tables, seats = self.rows["table"].astype(np.int64), self.rows["seat"].astype(np.int64) * (not whole_table)
        ahead = np.zeros((tables.max(initial=0) + 1, seats.max(initial=0) + 1))
        _sum_ahead(tables, seats, self.rows["episode"].astype(np.int64), decays, ahead, np.full(len(ahead), -1), sums)
        return torch.from_numpy(sums).to(values.device)

    def following(self, values: Tensor) -> Tensor:
        """For each transition, the value of its seat's next one in this batch and episode, or else 0."""
        order = np.lexsort((self.rows["seat"], self.rows["episode"], self.rows["table"]))
        keys = np.column_stack([self.rows[name][order] for name in ("table", "episode", "seat")])
        linked, found = np.flatnonzero((keys[1:] == keys[:-1]).all(axis=1)), torch.zeros_like(values)
        found[order[linked]] = values[order[linked + 1]]
        return found

    def advantages(self, gae_lambda: float) -> Tensor:
        """Generalised advantage estimates along each seat's own decisions, with no discount."""
        return self.sum_ahead(self.reward + self.next_value - self.value, gae_lambda)


@Kernel
def _sum_ahead(
    tables: np.ndarray, seats: np.ndarray, episodes: np.ndarray, decays: np.ndarray, *arrays: np.ndarray
) -> None:
    ahead, current, sums = arrays
    for row in range(len(sums) - 1, -1, -1):
        table = tables[row]
        if current[table] != episodes[row]:
            current[table] = episodes[row]
            for seat in range(ahead.shape[1]):
                ahead[table, seat] = 0
        sums[row] += decays[row] * ahead[table, seats[row]]
        ahead[table, seats[row]] = sums[row]
