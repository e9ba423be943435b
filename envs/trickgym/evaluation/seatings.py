"""Who sits where in a duplicate match."""

from numbers import Real
from typing import NamedTuple

import numpy as np

from trickgym.agents.loading import AgentLike
from trickgym.core.game import Game
from trickgym.support.arrays import Ints
from trickgym.support.errors import TrickgymError

AGENT, FIRST_OPPONENT = range(2)


class Seatings(NamedTuple):
    """`rows[seating, seat]` is an index into `agents`: the agent, then its opponents, then any partner."""

    agents: list[AgentLike]
    opponents: int
    rows: Ints


def duplicate_seatings(game: Game, agent: AgentLike, field: AgentLike, partner: AgentLike | None) -> Seatings:
    """The table is turned a seat at a time, until the agent has held every side, or every seat if partners differ."""
    if partner is not None and not game.spec.partnerships:
        raise TrickgymError(f"{game.name} has no partners; leave partner out")
    opponents: list = list(field) if isinstance(field, list | tuple) and not any(map(_has_weight, field)) else [field]
    rivals = [seat for seat in range(game.players) if seat not in game.sides[0]]
    if len(opponents) not in (1, len(rivals)):
        raise TrickgymError(
            f"give one opponent, or one for each of the {len(rivals)} opposing seats, leftwards from the agent; "
            f"not {len(opponents)}"
        )
    first = np.full(game.players, AGENT)
    first[rivals] = FIRST_OPPONENT + np.arange(len(opponents))
    if partner is not None:
        first[game.sides[0][1]] = FIRST_OPPONENT + len(opponents)
    turns = len(game.sides) if partner is None and len(opponents) == 1 else game.players
    rows = np.full((turns, game.layout.seats), FIRST_OPPONENT)
    rows[:, : game.players] = [np.roll(first, turn) for turn in range(turns)]
    return Seatings([agent, *opponents, *([] if partner is None else [partner])], len(opponents), rows)


def _has_weight(entry: object) -> bool:
    """A list with weights in it is one mixture, where a plain list has an opponent for each seat."""
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[1], Real)
