"""Playing networks at many tables, to gather each seat's own transitions."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import nn

from trickgym import Game
from trickgym.core.batch import all_hands
from trickgym.engine.cards import NONE
from trickgym.engine.jit import Kernel
from trickgym.engine.rng import fraction, uniform
from trickgym.support.arrays import Flags, Floats, Ints
from trickgym.support.errors import IllegalActionError, warn
from trickgym_training.common.behaviours import Softmax
from trickgym_training.common.ranks import Ranks
from trickgym_training.common.settings import Settings
from trickgym_training.common.tables import Opponents, Tables
from trickgym_training.common.transitions import Columns, Transitions
from trickgym_training.common.workers import side_by_side

LONGEST_STAGE = 4_096  # moves at each table, after which new tables start; it bounds the moves that a run saves

Behaviour = nn.Module | Softmax


class Collector:
    """Tables that carry on from one rollout to the next. Each thread has its own.

    A transition is complete once its seat decides again or its episode ends, so the last few of a rollout come
    with the next one. With `whole_episodes`, all of an episode's transitions wait for its end.
    """

    def __init__(
        self,
        games: Sequence[Game],
        against: Opponents,
        columns: Columns,
        settings: Settings,
        threads: int,
        ranks: Ranks,
        seed: int,
        whole_episodes: bool,
        is_trained: bool,
    ) -> None:
        self.games, self.against, self.columns, self.settings = games, against, columns, settings
        self.whole_episodes, self.is_trained, self.seed, self.ranks = whole_episodes, is_trained, seed, ranks
        self.numbers = np.array_split(np.arange(settings.tables), threads)  # of each thread's tables
        self.steps = 0  # the decisions made, by this rank
        self.ends = 0  # the transitions that have ended an episode with a reward
        self._begin_stage()

    def _seeds(self, purpose: int) -> np.ndarray:
        """One for each thread, from the steps so far."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(self.ranks.rank, self.steps, purpose))
        return sequence.generate_state(len(self.numbers), np.uint64).view(np.uint64)

    def _begin_stage(self) -> None:
        self.stage, columns = self.steps, self.columns
        pairs = zip(self.numbers, self._seeds(0).tolist(), strict=True)
        self.tables = [
            Tables(self.games, self.against, len(own), seed, columns.history, self.is_trained) for own, seed in pairs
        ]
        self.waiting = [np.zeros(0, columns.dtype) for _ in self.tables]

    def collect(self, *behaviours: Behaviour | tuple[Behaviour, float]) -> Transitions:
        """Play one rollout. A behaviour is a network, whose policy is sampled, or an `EpsilonGreedy`.

        Given several, each with its weight, every seat draws one for each episode.
        """
        pairs = [own if isinstance(own, tuple) else (own, 1.0) for own in behaviours]
        acting = [own if isinstance(own, Softmax) else Softmax(own) for own, _ in pairs]
        weights = np.array([weight for _, weight in pairs], float)
        if not 0 < len(pairs) < 256 or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise ValueError(f"collect takes a behaviour, or several with weights of 0 or more, not {weights.tolist()}")
        if len(self.tables[0].moves) >= LONGEST_STAGE:
            self._begin_stage()
        learning, rngs = [own.network for own in acting if own.network.training], self._seeds(1)
        for network in learning:
            network.eval()
        ends = weights.cumsum()[:-1] / weights.sum()
        parts = side_by_side(lambda own: self._play(own, acting, ends, rngs[own : own + 1]), range(len(self.tables)))
        for network in learning:
            network.train()
        rows = self.columns.join(parts) if len(parts) > 1 else parts[0]
        self.steps, self.ends = self.steps + self.settings.rollout, self.ends + int(np.count_nonzero(rows["reward"]))
        return Transitions(self.columns, rows)

    @torch.no_grad()
    def _play(self, thread: int, acting: list[Softmax], ends: Floats, rng: np.ndarray) -> np.ndarray:
        tables, numbers, waiting = self.tables[thread], self.numbers[thread], self.waiting[thread]
        shape = self.settings.rollout_steps, len(numbers)
        rows = np.zeros(len(waiting) + shape[0] * shape[1], self.columns.dtype)
        self.columns.to_bytes(rows)[: len(waiting)] = self.columns.to_bytes(waiting)
        new = rows[len(waiting) :].reshape(shape)
        rewards, ended = np.empty((*shape, tables.position.rewards.shape[1])), np.empty(shape, bool)
        new["table"] = numbers
        for step, own in enumerate(new):
            rewards[step], ended[step] = tables.step(self._decide(tables, own, acting, ends, rng))
        new["side"] = new["seat"] % 2 if tables.game.spec.partnerships else new["seat"]
        following, complete = np.full(len(rows), NONE), np.zeros(len(rows), bool)
        latest = np.full((len(numbers), tables.game.layout.seats), NONE)
        _credit(rows, numbers[0], rewards.reshape(-1, rewards.shape[2]), ended.ravel(), latest, following)
        _complete(rows, following, self.whole_episodes, complete)
        self.waiting[thread] = rows.take(np.flatnonzero(~complete))
        return rows.take(np.flatnonzero(complete))

    def _decide(self, tables: Tables, rows: np.ndarray, acting: list[Softmax], ends: Floats, rng: np.ndarray) -> Ints:
        """Fill in one decision at every table, and return the actions."""
        observations, masks, seats = tables.position[:3]
        hands = all_hands(tables.game, tables.batch.states) if self.columns.hands else None
        rows["seat"], rows["episode"] = seats, tables.episodes
        for name, bits in (("observation", observations), ("mask", masks), ("hands", hands)):
            if bits is not None:
                rows[name] = np.packbits(bits.view(np.uint8), axis=1)
        if len(acting) > 1:
            rows["behaviour"] = np.searchsorted(ends, _lots(rows, self.stage + self.seed), side="right")
        for index, behaviour in enumerate(acting):
            own: Any = np.flatnonzero(rows["behaviour"] == index) if len(acting) > 1 else slice(None)
            if len(seats[own]):
                moves = behaviour.act(observations[own], None if hands is None else hands[own], masks[own], rng)
                rows["action"][own], rows["log_prob"][own], rows["value"][own] = moves
        return rows["action"].astype(np.int64)

    def _arrangement(self) -> list[int]:
        return [self.ranks.rank, self.ranks.size, len(self.tables)]

    def _positions(self) -> list[int]:
        return [zlib.crc32(own.position.observation.data) for own in self.tables]

    def state_dict(self) -> dict[str, Any]:
        moves = [np.array(own.moves, np.uint8).reshape(-1, len(own.episodes)) for own in self.tables]
        counts = {"steps": self.steps, "stage": self.stage, "ends": self.ends, "arrangement": self._arrangement()}
        return counts | {
            "positions": self._positions(),
            "moves": moves,
            "waiting": [self.columns.to_bytes(rows) for rows in self.waiting],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Play the stage's moves again. With other threads, ranks or opponents' moves than before, new tables start."""
        is_alike = state["arrangement"] == self._arrangement() and self._catch_up(state)
        self.steps, self.ends = int(state["steps"]), int(state["ends"])
        if not is_alike:
            self._begin_stage()
            return
        self.waiting = [self.columns.from_bytes(rows) for rows in state["waiting"]]
        if not all(np.isin(rows["table"], own).all() for rows, own in zip(self.waiting, self.numbers, strict=True)):
            raise ValueError("a transition is of a table that the run lacks")

    def _catch_up(self, state: dict[str, Any]) -> bool:
        self.steps = int(state["stage"])
        self._begin_stage()
        with suppress(IllegalActionError):
            for tables, moves in zip(self.tables, state["moves"], strict=True):
                for actions in moves:
                    tables.step(actions)
        if not (is_alike := self._positions() == state["positions"]):
            warn("the run's games went another way when played again, as an opponent's may; new tables start")
        return is_alike


def _lots(rows: np.ndarray, seed: int) -> Floats:
    """A number in [0, 1) for each row, which is the same for one seat all through an episode."""
    lots = np.empty(len(rows))
    _draw_lots(rows, np.uint64(seed), np.empty(1, np.uint64), lots)
    return lots


@Kernel
def _draw_lots(rows: np.ndarray, seed: np.uint64, rng: np.ndarray, lots: Floats) -> None:
    for index, row in enumerate(rows):
        rng[0] = seed
        for part in (np.uint64(row.table), np.uint64(row.episode), np.uint64(row.seat)):
            rng[0] = np.uint64(fraction(rng)) ^ part
        lots[index] = uniform(rng)


@Kernel
def _credit(rows: np.ndarray, first_table: int, rewards: Floats, ended: Flags, latest: Ints, following: Ints) -> None:
    """Pay each reward to its seat's latest decision, and note which decision follows which.

    The last rows are new, and each has its step's `rewards`. Those before them have waited since an earlier rollout.
    """
    for index, row in enumerate(rows):
        table, step = row.table - first_table, index - (len(rows) - len(ended))
        if latest[table, row.seat] != NONE:
            following[latest[table, row.seat]] = index
        latest[table, row.seat] = NONE if row.end else index
        for seat in range(rewards.shape[1] if step >= 0 else 0):
            if latest[table, seat] != NONE and (rewards[step, seat] or ended[step]):
                rows[latest[table, seat]].reward += rewards[step, seat]
                rows[latest[table, seat]].end = ended[step]
                latest[table, seat] = NONE if ended[step] else latest[table, seat]


@Kernel
def _complete(rows: np.ndarray, following: Ints, whole_episodes: bool, complete: Flags) -> None:
    """Give each row what its seat saw next, and say which are ready to learn from."""
    for index in range(len(rows) - 1, -1, -1):
        row, complete[index] = rows[index], rows[index].end
        if following[index] != NONE:
            after = rows[following[index]]
            row.next_value, complete[index] = after.value, complete[following[index]] or not whole_episodes
            for byte in range(len(row.observation)):
                row.next_observation[byte] = after.observation[byte]
            for byte in range(len(row.mask)):
                row.next_mask[byte] = after.mask[byte]
