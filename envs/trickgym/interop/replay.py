"""From a record back to a position in a PettingZoo environment."""

from itertools import islice

from trickgym.interop.aec import TrickEnv
from trickgym.records.record import Record, as_record
from trickgym.support.errors import whole_number
from trickgym.support.files import PathLike


def replay(
    record: Record | PathLike, moves: int | None = None, *, render_mode: str | None = None, history: bool = False
) -> TrickEnv:
    """An environment after a record's first `moves` moves, or after all. Deals beyond that point are shuffled anew."""
    record = as_record(record)
    count = len(record) if moves is None else whole_number("moves", moves, 0, len(record))
    env = TrickEnv(record.game, render_mode, history)
    env.reset()
    for made, action in enumerate(islice(record.play_at(env.table), count + 1)):
        env.agent_selection = env.possible_agents[env.table.turn]
        if made < count:
            env.step(action)
    env.agent_selection = env.possible_agents[env.table.turn]
    return env
