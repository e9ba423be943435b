"""Agents in the seats of a batch. Evaluation, single-seat environments and training all play through this."""

from collections.abc import Sequence

import numpy as np

from trickgym.adapters.batch import Batch, Step
from trickgym.adapters.kernels import Flags, Floats, Ints, Records
from trickgym.agents.players import Player
from trickgym.engine import contract, flow
from trickgym.engine.cards import NONE
from trickgym.engine.jit import Kernel

CALLER = -1


@Kernel
def _rule_moves(
    states: Records,
    tables: Ints,
    bots: Flags,
    skip_forced: bool,
    rewards: Floats,
    done: Flags,
    deal_done: Flags,
    final_scores: Ints,
) -> None:
    """Move for the seats in `bots`, straight from the records, which is many times faster than by observations.

    The rule bot reads only what its seat knows, so the moves are the same; the tests hold it to that.
    """
    for row, table in enumerate(tables):
        state = states[table]
        while not state.over:
            action = flow.forced_move(state)
            if not bots[row, state.turn] and not (skip_forced and action != NONE):
                break
            action = contract.advise(state) if action == NONE else action
            if not flow.is_legal(state, action):
                raise ValueError("the rule bot chose an illegal action")
            deal_done[row] |= flow.advance(state, action, rewards[row], final_scores[row])
        done[row] = state.over


class Lineup:
    """`seating[table, seat]` is an index into `players`, or `CALLER` for a seat that the caller moves for.

    Every call returns once each of its tables is finished or waits for the caller, with the rewards of all the
    moves in between. The batch must not reset by itself, or reuse its buffers. `seed` is for error messages.
    """

    def __init__(self, batch: Batch, players: Sequence[Player], seed: int | None = None) -> None:
        self.batch, self.players, self.seed = batch, list(players), seed
        self.seating = np.full((len(batch), batch.game.layout.seats), CALLER)
        self._all = np.arange(len(batch))
        batch.after_move = self._move_rule_bots

    def reset(self, tables: Ints | None = None) -> Step:
        """Start new games, at all tables or at those listed."""
        return self.start(self.batch.reset(tables=tables), self._all if tables is None else tables)

    def start(self, out: Step, tables: Ints) -> Step:
        """Begin the games that the batch has just dealt at `tables`."""
        for player in self.players:
            player.forget(tables)
        if any(player.is_rule_bot for player in self.players):
            self._move_rule_bots(tables, out)
            out = self.batch.observe(tables)
        return self._play_on(out, tables)

    def step(self, actions: Ints, tables: Ints | None = None) -> Step:
        """Make the caller's moves, at all tables or at those listed."""
        return self._play_on(self.batch.step(actions, tables=tables), self._all if tables is None else tables)

    def restart(self, out: Step) -> None:
        """Start new games at the finished tables of `out`, a step of all tables, and put their positions in it."""
        tables = np.flatnonzero(out.done)
        if len(tables):
            new = self.reset(tables)
            out.observation[tables], out.action_mask[tables], out.player[tables] = new[:3]

    def _move_rule_bots(self, tables: Ints, out: Step) -> None:
        bots = np.array([player.is_rule_bot for player in self.players] + [False])  # the last is for CALLER
        if bots.any():
            seats, results = bots[self.seating[tables]], (out.rewards, out.done, out.deal_done, out.final_scores)
            _rule_moves[self.batch.game.spec.sources](
                self.batch.states, tables, seats, self.batch.skip_forced, *results
            )

    def _play_on(self, out: Step, tables: Ints) -> Step:
        rows, latest = np.arange(len(tables)), out
        while self.players:
            holders = np.where(latest.done, CALLER, self.seating[tables[rows], latest.player])
            moving = holders != CALLER
            if latest is not out:
                _merge(latest, np.flatnonzero(~moving), out, rows)
            if not moving.any():
                break
            actions = self._choose(latest, holders, tables[rows])
            rows = rows[moving]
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
    out.rewards[rows[paid]] += latest.rewards[paid]
    out.deal_done[rows[paid]] = True
    for name in ("observation", "action_mask", "player", "done", "final_scores") if len(stopped) else ():
        getattr(out, name)[rows[stopped]] = getattr(latest, name).take(stopped, axis=0)
