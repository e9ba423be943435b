"""Many tables a call, with no Python work for each."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trickgym.core import kernels
from trickgym.core.ruleset import Ruleset
from trickgym.engine import flow
from trickgym.engine.cards import CARDS, NONE
from trickgym.engine.rng import Stream, seeds
from trickgym.support.arrays import Flags, Floats, Ints, Rows, States, as_array
from trickgym.support.errors import TrickgymError, check_flag, whole_number
from trickgym.support.threads import MOST_THREADS, in_parts

AnyGame = TypeVar("AnyGame", bound=Ruleset)

_NONE = np.zeros(0, np.int64)


class Step(NamedTuple):
    """What a batch returns: arrays with a row for each table. Columns of seats are absolute seats.

    Attributes:
        observation: What the seat to move sees, as tables × features of int8.
        action_mask: That seat's legal actions, as tables × actions of int8.
        player: The seat to move, or −1 at a finished table.
        rewards: What this step paid, as tables × seats.
        done: Whether the game ended.
        final_scores: The scores of a game that ended, as tables × seats. They are zeros unless `done`.
        deal_done: Whether a deal ended.
    """

    observation: Rows
    action_mask: Rows
    player: Ints
    rewards: Floats
    done: Flags
    final_scores: Ints
    deal_done: Flags


class Batch(Generic[AnyGame]):
    """Tables of one game, which one call steps together. Get one from `trickgym.make_batch` or `Game.sample_worlds`.

    `len(batch)` is its number of tables, and `batch.game` is its `Game`. Where a method takes `tables`, that is a
    rising list of tables' numbers, and the result has a row for each of them.
    """

    def __init__(
        self,
        game: AnyGame,
        states: States,
        *,
        threads: int = 1,
        autoreset: bool = True,
        reuse_buffers: bool = False,
        skip_forced: bool = False,
        history: bool = False,
    ) -> None:
        self.game, self.states = game, states
        self.threads = whole_number("threads", threads, 1, MOST_THREADS)
        self.autoreset = check_flag("autoreset", autoreset)
        self.reuse_buffers = check_flag("reuse_buffers", reuse_buffers)
        self.skip_forced = check_flag("skip_forced", skip_forced)
        self.history = check_flag("history", history)
        self.observation_size = game.observation_size + (game.history_size if history else 0)
        self.after_move: Callable[[Ints, Step], None] | None = None  # may move on before a step observes
        self.asks_every_seat = False  # once a deal at least, even if it has no choice
        self._all = np.arange(len(states))
        self.seats = int(states["players"].max())
        self.started = bool(states["pack"].all())
        self._buffers: Step | None = None

    def __len__(self) -> int:
        return len(self.states)

    @property
    def skipping(self) -> int:
        if not self.skip_forced:
            return flow.SKIP_NOTHING
        return flow.SKIP_BUT_FIRST_CALLS if self.asks_every_seat else flow.SKIP_FORCED

    def copy(self) -> Self:
        """An independent batch that continues as this one would."""
        return copy.deepcopy(self, {id(self.states): take_states(self.states, self._all)})

    def take(self, rows: ArrayLike) -> Self:
        """A new batch whose tables are copies of those in `rows`, which may repeat and come in any order.

        It has this batch's settings. A copy has its table's random state, so it goes on to the same deals.
        """
        self._check_started()
        fork = copy.copy(self)
        fork.states = take_states(self.states, rows_to_take(rows, len(self)))
        fork._all, fork._buffers, fork.after_move = np.arange(len(fork.states)), None, None
        return fork

    def reset(
        self,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        tables: ArrayLike | None = None,
    ) -> Step:
        """Start new games, at all tables or at those listed. `options` is as in the AEC environment."""
        self.start_games(seed, options, tables)
        return self.observe(tables)

    def start_games(self, seed: int | None, options: Mapping[str, Any] | None, tables: ArrayLike | None) -> None:
        """`reset`, without observing."""
        chosen_tables, spec = self._choose(tables), self.game.spec
        if tables is not None:
            self._check_started()
        chosen_deal = self.game.chosen_deal(options)
        if seed is not None:
            self.states["rng"][chosen_tables, 0] = seeds(seed, Stream.DECKS, len(self))[chosen_tables]
        kernels.next_deal[spec](self.states, chosen_tables, True)
        for member, value in chosen_deal.items():
            self.states[member][chosen_tables] = value
        if chosen_deal:
            kernels.redeal[spec](self.states, chosen_tables)
        self.started = True

    def observe(self, tables: ArrayLike | None = None) -> Step:
        """The present position of all tables, or of those listed, with no rewards."""
        self._check_started()
        chosen = self._choose(tables)
        out = self._outputs(len(chosen))
        self._run(chosen, out)
        np.equal(out.player, NONE, out=out.done)
        np.multiply(self.states["score"][chosen, : self.seats], out.done[:, None], out=out.final_scores)
        out.rewards.fill(0)
        out.deal_done.fill(False)
        return out

    def step(self, actions: ArrayLike, *, tables: ArrayLike | None = None) -> Step:
        """Make a move at every table, or at those listed. A finished table ignores its action.

        If any action is illegal, no table moves.
        """
        self._check_started()
        chosen, moves = self._choose(tables), integers("actions", actions)
        if moves.shape != chosen.shape:
            raise TrickgymError(f"actions must have shape {chosen.shape}, one for each table, not {moves.shape}")
        row = self._first_illegal(chosen, moves)
        if row != NONE:
            position = Batch(self.game, self.states[chosen[[row]]]).observe()
            who = f"player_{position.player[0]} at table {chosen[row]}"
            raise self.game.illegal(int(moves[row]), position.action_mask[0], who)
        out = self._outputs(len(chosen))
        self._run(chosen, out, moves, observe=not self.after_move)
        if self.after_move:
            self.after_move(chosen, out)
            self._run(chosen, out)
        return out

    def observe_seats(self, tables: ArrayLike, seats: ArrayLike) -> Rows:
        """What one chosen seat sees at each of `tables`, whether or not it is to move."""
        self._check_started()
        chosen = self._choose(tables)
        out = self._new_step(len(chosen))
        self._run(chosen, out, seats=viewing_seats(seats, self.states["players"][chosen]))
        return out.observation

    def state(self) -> Rows:
        """For each table: the observation of the seat to move, then all hands, then that seat, one-hot."""
        self._check_started()
        return global_state(self.game, self.states)

    def hands(self) -> NDArray[np.bool_]:
        """Who holds which card, as tables × absolute seats × 52."""
        self._check_started()
        return (self.states["hand"][:, : self.seats, None] >> np.arange(CARDS) & 1).astype(bool)

    def _first_illegal(self, tables: Ints, actions: Ints) -> int:
        check, found = kernels.first_illegal[self.game.spec], []

        def work(part: slice) -> None:
            if (row := check(self.states, tables[part], actions[part])) != NONE:
                found.append(part.start + row)

        in_parts(work, len(tables), self.threads)
        return min(found, default=NONE)

    def _run(self, tables: Ints, out: Step, actions: Ints = _NONE, seats: Ints = _NONE, observe: bool = True) -> None:
        """Make the `actions`, if any. Then `observe` for `seats`, or for the seats to move if there are none."""
        spec, size, states = self.game.spec, self.game.observation_size, self.states

        def work(part: slice) -> None:
            own = out if self.threads == 1 else Step._make(rows[part] for rows in out)
            rows, flags = part.stop - part.start, (self.autoreset, self.skipping, observe)
            kernels.step[spec](rows, states, tables[part], actions[part], seats[part], *flags, *own)
            if self.history and observe:
                kernels.history[spec](rows, states, tables[part], seats[part], size, own.observation)

        in_parts(work, len(tables), self.threads)

    def _outputs(self, rows: int) -> Step:
        if not self.reuse_buffers:
            return self._new_step(rows)
        if self._buffers is None or len(self._buffers.done) != rows:
            self._buffers = self._new_step(rows)
        return self._buffers

    def _new_step(self, rows: int) -> Step:
        return Step(
            np.empty((rows, self.observation_size), np.int8),
            np.empty((rows, self.game.num_actions), np.int8),
            np.empty(rows, np.int64),
            np.empty((rows, self.seats)),
            np.empty(rows, bool),
            np.empty((rows, self.seats), np.int64),
            np.empty(rows, bool),
        )

    def _choose(self, tables: ArrayLike | None) -> Ints:
        return self._all if tables is None else rising_tables(tables, len(self))

    def _check_started(self) -> None:
        if not self.started:
            raise TrickgymError("there are no games yet; call reset() first")


def integers(name: str, values: ArrayLike) -> Ints:
    array = as_array(name, values)
    if array.dtype.kind not in "iu" and array.size:
        raise TrickgymError(f"{name} must be whole numbers, not {array.dtype}")
    return array.astype(np.int64, order="C")  # a copy, which nothing else can change after it is checked


def rising_tables(tables: ArrayLike, size: int) -> Ints:
    chosen = integers("tables", tables)
    if chosen.ndim != 1 or (len(chosen) and (chosen[0] < 0 or chosen[-1] >= size)) or (chosen[1:] <= chosen[:-1]).any():
        raise TrickgymError(f"tables must be a rising list of numbers from 0 to {size - 1}, not {chosen}")
    return chosen


def viewing_seats(seats: ArrayLike, players: Ints) -> Ints:
    """One seat for each table, where the tables have `players` each."""
    viewers = integers("seats", seats)
    if viewers.shape != players.shape or ((viewers < 0) | (viewers >= players)).any():
        last = players.max(initial=1) - 1
        raise TrickgymError(f"seats must be one seat, from 0 to {last}, for each table, not {viewers}")
    return viewers


def rows_to_take(rows: ArrayLike, size: int) -> Ints:
    chosen = integers("rows", rows)
    if chosen.ndim != 1:
        raise TrickgymError(f"rows must be a list of tables' numbers, not an array of shape {chosen.shape}")
    if (outside := (chosen < 0) | (chosen >= size)).any():
        raise TrickgymError(f"rows must be tables' numbers from 0 to {size - 1}, not {chosen[outside][0]}")
    return chosen


def take_states(states: States, rows: Ints) -> States:
    """`states[rows]`, which NumPy would copy member by member, at a tenth of the speed."""
    return states.view(f"V{states.itemsize}").take(rows).view(states.dtype)


def all_hands(game: Ruleset, states: States) -> Rows:
    """Every hand, from the seat to move leftwards, in four equal suit blocks."""
    rows = np.empty((len(states), game.hands_size), np.int8)
    kernels.hands[game.spec](len(states), states, rows)
    return rows


def global_state_size(game: Ruleset) -> int:
    return game.observation_size + game.hands_size + game.layout.seats


def global_state(game: Ruleset, states: States) -> Rows:
    seat = np.eye(game.layout.seats, dtype=np.int8)[states["turn"]]
    return np.hstack([Batch(game, states).observe().observation, all_hands(game, states), seat])
