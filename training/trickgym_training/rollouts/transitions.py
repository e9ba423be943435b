"""Each seat's own transitions: what it saw and did, and what it was paid until it next had to decide."""

from typing import Any, Protocol
from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor

from trickgym.engine.extras import MOST_PLANES
from trickgym.engine.jit import RowKernel
from trickgym.support.arrays import Floats, Ints
from trickgym_training.device.launch import launch


class Store(Protocol):
    """Where transitions are kept: a rollout's tensors, or packed rows."""

    columns: Any  # the `Columns` that it has
    readers: WeakSet["Transitions"]

    def read(self, name: str, rows: Tensor) -> Tensor:
        """A copy of those rows of a column."""


class Transitions:
    """A batch of transitions, each from a seat's decision to that seat's next one.

    Each attribute is a tensor with a row for each transition, made when it is first read. `batch[rows]` selects some,
    by a slice, a list of rows or a flag for each row.

    Attributes:
        observation: What the seat saw. It is int8, which a `Network` takes as it is.
        mask: Its legal actions, as booleans.
        action: What it did.
        log_prob: The action's log probability, for the behaviour that chose it.
        value: That network's value at the time.
        reward: All that the seat was paid up to its next decision, or to the end.
        end: Whether the episode ended before the seat's next decision. The next three are then zeros.
        next_observation: What it saw at its next decision.
        next_mask: Its legal actions there.
        next_value: The network's value there.
        hands: All seats' cards, for an asymmetric critic, if the collector was asked for them.
        table: The number of its table.
        episode: How many episodes that table had finished.
        seat: The seat that decided.
        side: That seat's side, which is the same for partners.
        behaviour: Which of those given to `collect` chose the action.
    """

    observation: Tensor
    mask: Tensor
    action: Tensor
    log_prob: Tensor
    value: Tensor
    reward: Tensor
    end: Tensor
    next_observation: Tensor
    next_mask: Tensor
    next_value: Tensor
    hands: Tensor
    table: Tensor
    episode: Tensor
    seat: Tensor
    side: Tensor
    behaviour: Tensor

    def __init__(self, store: Store, rows: Tensor, own: dict[str, Tensor] | None = None) -> None:
        self.store, self.rows, self.own = store, rows, own or {}
        vars(self).update(self.own)
        store.readers.add(self)

    def __len__(self) -> int:
        return len(self.rows)

    def __getattr__(self, name: str) -> Tensor:
        if name.startswith("_") or name not in self.store.columns.names:
            raise AttributeError(f"these transitions have no column {name!r}")
        column = vars(self)[name] = self.stored(name).to(self.store.columns.device)
        return column

    def stored(self, name: str) -> Tensor:
        """A column as it was collected, on the device that keeps it."""
        return self.store.read(name, self.rows)

    def __getitem__(self, chosen: Any) -> "Transitions":
        """`chosen` is a slice, a list of rows, or a flag for each row."""
        if not isinstance(chosen, slice):
            chosen = torch.as_tensor(chosen.copy() if isinstance(chosen, np.ndarray) else chosen).to(self.rows.device)
            if chosen.dtype == torch.bool:
                chosen = torch.arange(len(self), device=chosen.device)[chosen]
            chosen = chosen.reshape(-1).long()
        own = {name: column[chosen] for name, column in self.own.items()}
        return Transitions(self.store, self.rows[chosen], own)

    def having(self, **columns: Tensor) -> "Transitions":
        """The same transitions with further columns of your own, which are selected and shuffled along with them."""
        for name, column in columns.items():
            if name in ("store", "rows", "own") or hasattr(Transitions, name):
                raise ValueError(f"a column cannot be called {name}, which transitions use for something else")
            if len(column) != len(self):
                raise ValueError(f"the column {name} has {len(column)} rows, and the transitions {len(self)}")
        return Transitions(self.store, self.rows, self.own | columns)

    def sum_ahead(self, values: Tensor, decay: Tensor | float = 1.0, *, whole_table: bool = False) -> Tensor:
        """For each transition, its value plus `decay` times the sum of its seat's next one, within its episode.

        With `whole_table` the next one is any seat's. The batch must be in the order that `collect` gave it.
        """
        if values.shape != (len(self),):
            raise ValueError(
                f"sum_ahead takes one value for each of {len(self)} transitions, not {tuple(values.shape)}"
            )
        episodes = self._episodes()
        seats = torch.zeros_like(episodes) if whole_table else self.stored("seat")
        sums = torch.empty_like(episodes, dtype=torch.float32).copy_(values.detach())
        decays = torch.empty_like(sums).copy_(torch.as_tensor(decay).detach())
        launch(_sum_ahead, None, len(self), episodes, seats, decays, sums)
        return sums.to(values.device)

    def following(self, values: Tensor) -> Tensor:
        """For each transition, the value of its seat's next one in this batch and episode, or else 0."""
        keys, order = (self._episodes() * MOST_PLANES + self.stored("seat")).sort(stable=True)
        is_linked, found = keys[1:] == keys[:-1], torch.zeros_like(values)
        found[order[:-1][is_linked]] = values[order[1:][is_linked]]
        return found

    def advantages(self, gae_lambda: float) -> Tensor:
        """Generalised advantage estimates along each seat's own decisions, with no discount."""
        return self.sum_ahead(self.reward + self.next_value - self.value, gae_lambda)

    def _episodes(self) -> Tensor:
        """A number for each row's episode. `collect` gives the rows table by table, so the numbers never fall."""
        episodes = (self.stored("table") << 32) + self.stored("episode")
        if (episodes[1:] < episodes[:-1]).any():
            raise ValueError("a seat's decisions can be followed only in the order that collect gave them")
        return episodes


@RowKernel
def _sum_ahead(last: int, episodes: Ints, seats: Ints, decays: Floats, sums: Floats) -> None:
    """A seat's last row of an episode walks back through that seat's others."""
    for later in range(last + 1, len(sums)):
        if episodes[later] != episodes[last]:
            break
        if seats[later] == seats[last]:
            return
    ahead = sums[last]
    for row in range(last - 1, -1, -1):
        if episodes[row] != episodes[last]:
            break
        if seats[row] == seats[last]:
            sums[row] += decays[row] * ahead
            ahead = sums[row]
