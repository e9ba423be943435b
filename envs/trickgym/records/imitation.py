"""Records as arrays for imitation learning."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trickgym.core.table import Table
from trickgym.records.record import Record, as_record
from trickgym.support.arrays import Ints, Rows
from trickgym.support.errors import TrickgymError, check_flag
from trickgym.support.files import PathLike


class Moves(NamedTuple):
    """A named tuple of `observation`, `action_mask`, `action` and `player`, with a row for each recorded move."""

    observation: Rows
    action_mask: Rows
    action: Ints
    player: Ints


def imitation_arrays(
    records: Record | PathLike | Iterable[Record | PathLike], *, history: bool = False, skip_forced: bool = False
) -> Moves:
    """The moves of records of one game, as arrays. `skip_forced` leaves out moves that had no alternative."""
    one = isinstance(records, str) or not isinstance(records, Iterable)
    loaded = [as_record(record) for record in ([records] if one else records)]  # type: ignore[arg-type, union-attr]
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
