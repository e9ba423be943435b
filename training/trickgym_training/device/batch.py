"""A batch of tables on a torch device."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from trickgym.core import kernels
from trickgym.core.batch import Batch, integers, rising_tables, rows_to_take, viewing_seats
from trickgym.core.game import Game, make_batch
from trickgym.engine import flow
from trickgym.engine.cards import CARDS, NONE
from trickgym.engine.jit import RowKernel
from trickgym.support.arrays import Ints, States
from trickgym.support.errors import IllegalActionError, TrickgymError
from trickgym.support.threads import in_parts
from trickgym_training.device import launch
from trickgym_training.device.states import TensorStates


class TensorStep(NamedTuple):
    """`trickgym.Step`, with tensors of the same types for its arrays."""

    observation: Tensor
    action_mask: Tensor
    player: Tensor
    rewards: Tensor
    done: Tensor
    final_scores: Tensor
    deal_done: Tensor


@RowKernel
def check_action(table: int, states: States, rows: Ints, actions: Ints, checked: Ints) -> None:
    """Copy a table's action to `checked`, if it is legal. `rows` has its place, or `NONE` if it is not to move."""
    row = rows[table]
    if row != NONE and not states[table].over:
        if not flow.is_legal(states[table], actions[row]):
            raise IllegalActionError("the action at table {row} was illegal, and no table has moved since")
        checked[row] = actions[row]


class TensorBatch:
    """What `trickgym.make_batch` gives, with the same arguments and the same steps, as tensors on `device`.

    On a GPU a step waits for nothing, so an illegal action is raised by a later call, or by `check` at the latest.

    On the CPU, the tensors share their memory with the engine's arrays. The rest of this is about CUDA, and has never
    been run on a GPU.

    It needs an NVIDIA GPU from the V100 on, and the extra `cuda` for rules or bots that call `pow`, `exp` or `log`. A
    game that prints, calls C or reads a global array of over a megabyte is refused at its first use. So is `threads`.

    `step` and `observe` are queued on torch's current stream, and nothing crosses to the host. After a first step, one
    can be captured in a CUDA graph. `reset`, `take`, `observe_seats` and a list of `tables` go through the host.

    An illegal action, or an exception in a rule, stops all games on that GPU, and steps then repeat the last good one.
    The error of an illegal action names the table.
    """

    def __init__(
        self,
        game: str | Game,
        tables: int,
        seed: int | None = None,
        *,
        device: torch.device | str = "cpu",
        **options: Any,
    ) -> None:
        self._take_over(make_batch(game, tables, seed, **options), device)

    @classmethod
    def from_batch(cls, batch: Batch[Game], device: torch.device | str = "cpu") -> Self:
        """A copy of a batch, such as sampled worlds, on `device`."""
        moved = cls.__new__(cls)
        moved._take_over(batch.copy(), device)
        return moved

    def _take_over(self, batch: Batch[Game], device: torch.device | str) -> None:
        self.game, self.device = batch.game, launch.find_device(device)
        self.threads, self.autoreset, self.reuse_buffers = batch.threads, batch.autoreset, batch.reuse_buffers
        self.skip_forced, self.history, self.observation_size = batch.skip_forced, batch.history, batch.observation_size
        self._is_on_gpu, self._seats, self._started = bool(launch.gpu_of(self.device)), batch.seats, batch.started
        if self._is_on_gpu and self.threads != 1:
            raise TrickgymError(f"threads are for the CPU; on {self.device} each table has its own")
        self._hold(TensorStates(batch.states, self.device))

    def _hold(self, states: TensorStates) -> None:
        self.states = states
        self._all = torch.arange(len(states), device=self.device)
        self._none = self._all[:0]
        self._buffers: TensorStep | None = None

    def __len__(self) -> int:
        return len(self.states)

    def check(self) -> None:
        """Wait for the device, and raise any error of the steps so far."""
        launch.check(self.device)

    def copy(self) -> Self:
        """An independent batch that continues as this one would."""
        return copy.deepcopy(self)

    def take(self, rows: ArrayLike | Tensor) -> Self:
        """A new batch whose tables are copies of those in `rows`, as for `Batch.take`."""
        self._check_started()
        chosen, fork = self._tensor(rows_to_take(rows, len(self))), copy.copy(self)
        fork._hold(self.states.take(chosen))
        return fork

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None, *, tables: ArrayLike | None = None
    ) -> TensorStep:
        """Start new games, at all tables or at those listed. These first deals are made on the host."""
        self.check()
        on_host = self._on_host()
        on_host.start_games(seed, options, tables)
        self.states.bytes.copy_(TensorStates(on_host.states, "cpu").bytes)
        self._started = True
        return self.observe(tables)

    def observe(self, tables: ArrayLike | None = None) -> TensorStep:
        """The present position of all tables, or of those listed, with no rewards."""
        chosen = self._choose(tables)
        out = self._outputs(len(chosen))
        self._run(chosen, out, self._none, self._none)
        torch.eq(out.player, NONE, out=out.done)
        torch.mul(self.states["score"][chosen, : self._seats], out.done[:, None], out=out.final_scores)
        out.rewards.zero_()
        out.deal_done.zero_()
        return self._handed_out(out)

    def step(self, actions: ArrayLike | Tensor, *, tables: ArrayLike | None = None) -> TensorStep:
        """Make a move at every table, or at those listed. If any action is illegal, no table moves."""
        chosen, moves, rows = self._choose(tables), self._actions(actions), self._all
        if moves.shape != chosen.shape:
            raise TrickgymError(f"actions must have shape ({len(chosen)},), one for each table, not {(*moves.shape,)}")
        if tables is not None:
            rows = torch.full_like(rows, NONE).index_copy_(0, chosen, self._all[: len(chosen)])
        checked = torch.full_like(moves, NONE)  # so a row that a halted GPU never checked makes no move
        try:
            launch.launch(check_action, self.game.spec, len(self), self.states, rows, moves, checked)
        except IllegalActionError as error:
            if not self._is_on_gpu:
                error.args = ("an action is illegal",)
                self._on_host().step(moves.numpy(), tables=tables)  # its error also lists the legal actions
            raise
        out = self._outputs(len(chosen))
        self._run(chosen, out, checked, self._none)
        return self._handed_out(out)

    def observe_seats(self, tables: ArrayLike, seats: ArrayLike) -> Tensor:
        """What one chosen seat sees at each of `tables`, whether or not it is to move."""
        chosen = self._choose(tables)
        out, players = self._new_step(len(chosen)), self.states["players"][chosen].cpu().numpy()
        self._run(chosen, out, self._none, self._tensor(viewing_seats(seats, players)))
        return out.observation

    def state(self) -> Tensor:
        """For each table: the observation of the seat to move, then all hands, then that seat, one-hot."""
        out, hands = self._new_step(len(self)), self._all.new_zeros(len(self), self.game.hands_size, dtype=torch.int8)
        self._run(self._choose(None), out, self._none, self._none)
        launch.launch(kernels.hands, self.game.spec, len(self), self.states, hands)
        seat = self.states["turn"][:, None] == torch.arange(self.game.layout.seats, device=self.device)
        return torch.hstack([out.observation[:, : self.game.observation_size], hands, seat])

    def hands(self) -> Tensor:
        """Who holds which card, as tables × absolute seats × 52."""
        self._check_started()
        return (self.states["hand"][:, : self._seats, None] >> torch.arange(CARDS, device=self.device) & 1).bool()

    def _run(self, tables: Tensor, out: TensorStep, actions: Tensor, seats: Tensor) -> None:
        spec, size, states = self.game.spec, self.game.observation_size, self.states
        flags = self.autoreset, flow.SKIP_FORCED if self.skip_forced else flow.SKIP_NOTHING, True

        def work(part: slice) -> None:
            rows, tensors = part.stop - part.start, (tables, actions, seats, *out)
            chosen, moves, viewers, *own = tensors if self.threads == 1 else [tensor[part] for tensor in tensors]
            launch.launch(kernels.step, spec, rows, states, chosen, moves, viewers, *flags, *own)
            if self.history:
                launch.launch(kernels.history, spec, rows, states, chosen, viewers, size, own[0])

        in_parts(work, len(tables), self.threads)

    def _outputs(self, rows: int) -> TensorStep:
        """A GPU always writes to the same tensors. Steps that an error stops then repeat the last good one."""
        if not self.reuse_buffers and not self._is_on_gpu:
            return self._new_step(rows)
        if self._buffers is None:
            with torch.inference_mode(False):
                self._buffers = self._new_step(len(self))
        return self._buffers if rows == len(self) else TensorStep._make(tensor[:rows] for tensor in self._buffers)

    def _handed_out(self, out: TensorStep) -> TensorStep:
        return TensorStep._make(map(torch.clone, out)) if self._is_on_gpu and not self.reuse_buffers else out

    def _new_step(self, rows: int) -> TensorStep:
        new = self._all.new_zeros if self._is_on_gpu else self._all.new_empty
        return TensorStep(
            new((rows, self.observation_size), dtype=torch.int8),
            new((rows, self.game.num_actions), dtype=torch.int8),
            new(rows, dtype=torch.int64),
            new((rows, self._seats), dtype=torch.float64),
            new(rows, dtype=torch.bool),
            new((rows, self._seats), dtype=torch.int64),
            new(rows, dtype=torch.bool),
        )

    def _actions(self, actions: ArrayLike | Tensor) -> Tensor:
        if not isinstance(actions, Tensor):
            return self._tensor(integers("actions", actions))
        if actions.is_floating_point() or actions.is_complex() or actions.dtype == torch.bool:
            raise TrickgymError(f"actions must be whole numbers, not {actions.dtype}")
        return actions.to(self.device, torch.int64).contiguous()

    def _choose(self, tables: ArrayLike | None) -> Tensor:
        self._check_started()
        return self._all if tables is None else self._tensor(rising_tables(tables, len(self)))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _on_host(self) -> Batch[Game]:
        return Batch(self.game, self.states.numpy())

    def _check_started(self) -> None:
        if not self._started:
            raise TrickgymError("there are no games yet; call reset() first")
