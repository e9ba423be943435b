"""From records back to positions, and to arrays for imitation learning."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from trickgym.adapters.aec import TrickEnv
from trickgym.adapters.kernels import Ints, Rows
from trickgym.adapters.record import Record
from trickgym.adapters.table import Table
from trickgym.support.errors import TrickgymError, check_flag, whole_number
from trickgym.support.files import PathLike


class Moves(NamedTuple):
    """A row for each recorded move: what its seat saw, and what it did."""

    observation: Rows
    action_mask: Rows
    action: Ints
    player: Ints


def _as_record(record: Record | PathLike) -> Record:
    if not isinstance(record, Record | str | os.PathLike):
        raise TrickgymError(f"this takes a Record or a record's path, not {record!r}")
    return record if isinstance(record, Record) else Record.load(record)


def replay(
    record: Record | PathLike, moves: int | None = None, *, render_mode: str | None = None, history: bool = False
) -> TrickEnv:
    """An environment after a record's first `moves` moves, or after all. Deals beyond that point are shuffled anew."""
    record = _as_record(record)
    count = len(record) if moves is None else whole_number("moves", moves, 0, len(record))
    env = TrickEnv(record.game, render_mode, history)
    env.reset()
    for made, action in enumerate(islice(record.play_at(env.table), count + 1)):
        env.agent_selection = env.possible_agents[env.table.turn]
        if made < count:
            env.step(action)
    env.agent_selection = env.possible_agents[env.table.turn]
    return env


def imitation_arrays(
    records: Record | PathLike | Iterable[Record | PathLike], *, history: bool = False, skip_forced: bool = False
) -> Moves:
    """The moves of records of one game, as arrays. `skip_forced` leaves out moves that had no alternative."""
    one = isinstance(records, str) or not isinstance(records, Iterable)
    loaded = [_as_record(record) for record in ([records] if one else records)]  # type: ignore[arg-type, union-attr]
    if len(games := sorted({record.game.id for record in loaded})) != 1:
        raise TrickgymError(f"give records of one game, not of {' and '.join(games) or 'none'}")
    tables, rows = [Table(record.game, check_flag("history", history)) for record in loaded], sum(map(len, loaded))
    seen, masks = (np.empty((rows, size), np.int8) for size in (tables[0].observation_size, tables[0].game.num_actions))
    found, row = Moves(seen, masks, np.empty(rows, np.int64), np.empty(rows, np.int64)), 0
    for record, table in zip(loaded, tables, strict=True):
        for action in record.play_at(table):
            found.observation[row], found.action_mask[row] = table.observe(table.turn).values()
            found.action[row], found.player[row], row = action, table.turn, row + 1
            table.step(action)
    if check_flag("skip_forced", skip_forced):
        return Moves._make(column[found.action_mask.sum(axis=1) > 1] for column in found)
    return found
