"""Agents in the seats of a batch. Evaluation, single-seat environments and training all play through this."""

from collections.abc import Callable, Sequence

import numpy as np

from trickgym.agents.players import Player
from trickgym.core.batch import Batch, Step
from trickgym.core.kernels import next_deal
from trickgym.engine import flow, game_api
from trickgym.engine.cards import NONE
from trickgym.engine.jit import Kernel
from trickgym.support.arrays import Flags, Floats, Ints, States
from trickgym.support.threads import in_parts

CALLER = -1


@Kernel
def _rule_moves(
    states: States,
    tables: Ints,
    seating: Ints,
    bots: Flags,
    skipping: int,
    rewards: Floats,
    done: Flags,
    deal_done: Flags,
    final_scores: Ints,
) -> None:
    """Move for the players that are `bots`, straight from the states, which is many times faster than by observations.

    The rule bot reads only what its seat knows, so the moves are the same; the tests hold it to that.
    """
    for row, table in enumerate(tables):
        state = states[table]
        while not state.over:
            is_bot = bots[seating[table, state.turn]]
            action = flow.move_to_skip(state, flow.SKIP_FORCED if is_bot else skipping)
            if not is_bot and action == NONE:
                break
            action = game_api.advise(state) if action == NONE else action
            if not flow.is_legal(state, action):
                raise ValueError("the rule bot chose an illegal action")
            deal_done[row] |= flow.advance(state, action, rewards[row], final_scores[row])
        done[row] = state.over


class OpponentStepper:
    """`seating[table, seat]` is an index into `players`, or `CALLER` for a seat that the caller moves for.

    Every call returns once each of its tables is finished or waits for the caller, with the rewards of all the
    moves in between. The batch must not reset by itself, or reuse its buffers. With `on_end`, tables are never
    left finished: it is called with those whose games have ended, may reseat them, and they then start again.
    `seed` is for error messages.
    """

    def __init__(
        self,
        batch: Batch,
        players: Sequence[Player],
        seed: int | None = None,
        on_end: Callable[[Ints], None] | None = None,
    ) -> None:
        self.batch, self.players, self.seed, self.on_end = batch, list(players), seed, on_end
        self.seating = np.full((len(batch), batch.game.layout.seats), CALLER)
        self.on_moves: Callable[[Ints, Ints], None] | None = None  # is told the tables and actions of agents' moves
        self._all = np.arange(len(batch))
        batch.after_move, batch.asks_every_seat = self._after_move, bool(players)

    def reset(self) -> Step:
        """Start new games at all tables."""
        return self.start(self.batch.reset(), self._all)

    def start(self, out: Step, tables: Ints) -> Step:
        """Begin the games that the batch has just dealt at `tables`."""
        self._begin(tables, out)
        return self._play_on(self.batch.observe(tables), tables)

    def step(self, actions: Ints) -> Step:
        """Make the caller's move at every table."""
        return self._play_on(self.batch.step(actions), self._all)

    def _begin(self, tables: Ints, scratch: Step) -> None:
        for player in self.players:
            player.forget(tables)
        self._move_rule_bots(tables, scratch)

    def _after_move(self, tables: Ints, out: Step) -> None:
        if any(player.is_rule_bot for player in self.players):
            self._move_rule_bots(tables, out)
        if self.on_end and len(ended := tables[out.done]):
            self.on_end(ended)
            next_deal[self.batch.game.spec](self.batch.states, ended, True)
            # No deal ends before the caller has moved in it, so there are no results to keep.
            self._begin(ended, Step._make(np.empty_like(rows[: len(ended)]) for rows in out))

    def _move_rule_bots(self, tables: Ints, out: Step) -> None:
        """This also makes the forced moves that the batch skips."""
        batch, bots = self.batch, np.array([player.is_rule_bot for player in self.players] + [False])  # CALLER is last

        def work(part: slice) -> None:
            results = out.rewards[part], out.done[part], out.deal_done[part], out.final_scores[part]
            move = _rule_moves[batch.game.spec]
            move(batch.states, tables[part], self.seating, bots, batch.skipping, *results)

        in_parts(work, len(tables), batch.threads)

    def _play_on(self, out: Step, tables: Ints) -> Step:
        rows, latest = np.arange(len(tables)), out
        while not all(player.is_rule_bot for player in self.players):
            holders = np.where(latest.player == NONE, CALLER, self.seating[tables[rows], latest.player])
            moving = holders != CALLER
            if latest is not out:
                _merge(latest, np.flatnonzero(~moving), out, rows)
            if not moving.any():
                break
            actions = self._choose(latest, holders, tables[rows])
            rows = rows[moving]
            if self.on_moves:
                self.on_moves(tables[rows], actions[moving])
            latest = self.batch.step(actions[moving], tables=tables[rows])
        return out

    def _choose(self, position: Step, holders: Ints, tables: Ints) -> Ints:
        actions = np.empty(len(holders), np.int64)
        for index in np.flatnonzero(np.bincount(holders + 1)[1:]):
            player, rows = self.players[index], np.flatnonzero(holders == index)
            seen = position.observation, position.action_mask
            if len(rows) < len(holders):
                seen = position.observation.take(rows, axis=0), position.action_mask.take(rows, axis=0)
            actions[rows] = player.choose(self.batch.states, tables[rows], *seen, self.seed)
        return actions


def _merge(latest: Step, stopped: Ints, out: Step, rows: Ints) -> None:
    """Add to `out` a step that was made at its `rows`. Positions matter only where play has `stopped`."""
    paid = np.flatnonzero(latest.deal_done)
    for name in ("rewards", "done", "final_scores", "deal_done") if len(paid) else ():
        getattr(out, name)[rows[paid]] += getattr(latest, name)[paid]
    for name in ("observation", "action_mask", "player") if len(stopped) else ():
        getattr(out, name)[rows[stopped]] = getattr(latest, name).take(stopped, axis=0)
