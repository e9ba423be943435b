"""A rollout's decisions, in tensors of [steps, tables]."""

from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor

from trickgym.engine.cards import NONE
from trickgym.engine.jit import RowKernel
from trickgym.support.arrays import Flags, Floats, Ints
from trickgym_training.device.launch import launch
from trickgym_training.rollouts.packing import Columns
from trickgym_training.rollouts.transitions import Transitions

CARRIED = ("observation", "mask", "hands", "action", "log_prob", "value", "episode", "seat", "behaviour")


class Rollout:
    """A `Store`. Its first `carry` steps hold the decisions that earlier rollouts left waiting for their sequel.

    The new decisions follow, and a last step holds the positions that they led to. A row is `step × tables + table`.
    """

    def __init__(self, columns: Columns, carry: int, steps: int, tables: int, device: torch.device) -> None:
        def column(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(carry + steps + 1, tables, *shape, dtype=dtype, device=device)

        self.columns, self.carry, self.last, self.tables = columns, carry, carry + steps, tables
        self.readers: WeakSet[Transitions] = WeakSet()
        self.observation, self.mask, self.hands = (
            column(torch.int8, columns.bits.get(name, 0)) for name in ("observation", "mask", "hands")
        )
        self.action, self.episode, self.seat, self.behaviour = (column(torch.int64) for _ in range(4))
        self.log_prob, self.value, self.reward = (column(torch.float32) for _ in range(3))
        self.next = column(torch.int64)  # the row of the seat's next decision, or else the last row, which is blank
        self.valid, self.end = column(torch.bool), column(torch.bool)
        # Whether an episode ended on the way to each position, and what it paid each seat.
        self.ended, self.paid = column(torch.bool), column(torch.float64, columns.game.layout.seats)

    def begin(self, waiting: Transitions) -> None:
        """Put each table's `waiting` decisions just before its first new one."""
        for batch in [own for own in self.readers if own is not waiting]:  # the algorithm has kept these
            packed = self.columns.unpack(self.columns.pack(batch))
            batch.store, batch.rows = packed.store, packed.rows
        self.readers.clear()
        tables = waiting.stored("table").to(self.next.device)
        behind = torch.searchsorted(tables, tables, right=True) - torch.arange(len(tables), device=tables.device)
        rows = (self.carry - behind) * self.tables + tables
        for name in self.columns.names.intersection(CARRIED):
            column = getattr(self, name).flatten(0, 1)
            moved = waiting.stored(name).to(column)
            if column.is_cpu:  # torch would copy the rows byte by byte
                column.numpy()[rows.numpy()] = moved.numpy()
            else:
                column.index_copy_(0, rows, moved)
        for column in (self.valid, self.end, self.reward, self.ended, self.paid):
            column.zero_()
        self.valid.view(-1)[rows] = True
        self.valid[self.carry : self.last] = True

    def finish(self, whole_episodes: bool) -> tuple[Transitions, Transitions]:
        """The transitions that are complete, and those that must wait."""
        blank = self.next.numel() - 1
        for column in (self.observation, self.mask, self.value):
            column[-1, -1] = 0
        latest = self.next.new_full(self.paid.shape[1:], NONE)
        self.next.fill_(blank)
        results = self.next, self.reward, self.end
        launch(_link, None, self.tables, self.valid, self.seat, self.ended, self.paid, latest, *results)
        is_complete = self.episode < self.episode[-1] if whole_episodes else self.end | (self.next != blank)
        return (
            Transitions(self, self._rows(self.valid & is_complete)),
            Transitions(self, self._rows(self.valid & ~is_complete)),
        )

    def _rows(self, flags: Tensor) -> Tensor:
        """Table by table, and oldest first."""
        tables, steps = flags.T.contiguous().nonzero(as_tuple=True)
        return steps * self.tables + tables

    def read(self, name: str, rows: Tensor) -> Tensor:
        if name == "table":
            return rows % self.tables
        if name == "side":
            return self.read("seat", rows) % 2 if self.columns.game.spec.partnerships else self.read("seat", rows)
        if name.startswith("next_"):
            name, rows = name.removeprefix("next_"), self.read("next", rows)
        column = getattr(self, name).flatten(0, 1).index_select(0, rows)
        return column.view(torch.bool) if name == "mask" else column


@RowKernel
def _link(
    table: int,
    valid: Flags,
    seats: Ints,
    ended: Flags,
    paid: Floats,
    latest: Ints,
    following: Ints,
    rewards: np.ndarray,
    ends: Flags,
) -> None:
    """Note which decision follows which, and pay each episode's rewards to the seats' last decisions in it."""
    for step in range(len(valid)):
        for seat in range(latest.shape[1] if ended[step, table] else 0):
            if latest[table, seat] != NONE:
                rewards[latest[table, seat], table] = paid[step, table, seat]
                ends[latest[table, seat], table] = True
                latest[table, seat] = NONE
        if valid[step, table]:
            seat = seats[step, table]
            if latest[table, seat] != NONE:
                following[latest[table, seat], table] = step * valid.shape[1] + table
            latest[table, seat] = step
