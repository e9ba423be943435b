"""What each move is worth, and which moves of a deal cost most."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

import trickgym
from trickgym import Game
from trickgym.agents import registry
from trickgym.agents.players import Player
from trickgym.core.table import Table
from trickgym.engine.pieces import signed
from trickgym.render.text import units
from trickgym_app.play.history import deal_of, first_number, positions
from trickgym_app.play.words import legal_actions, name_move

# A move is a mistake only if it is behind the best by this many standard errors, and by this many points. The best of
# many noisy values is flattered, which is why two standard errors are too few.
SURE_ERRORS, LEAST_COST = 3.0, 0.1
MOST_LESSONS = 3

Ranking = list[tuple[int, float]]  # legal actions and their probabilities, likeliest first


class Value(NamedTuple):
    """A move's worth to the seat that makes it."""

    points: float  # expected in this deal, less the other sides' mean
    error: float  # the standard error of `points`
    cost: float  # how far it is behind the best move
    is_mistake: bool  # whether that is beyond the noise


class Advice(NamedTuple):
    """An agent's probabilities beside the coach's values."""

    agent: str
    ranking: Ranking
    values: dict[int, Value]
    best: int  # the agent's own choice, unless that is a mistake
    suggestion: str  # that move in a sentence

    @classmethod
    def of(cls, agent: str, ranking: Ranking, table: Table) -> Self:
        values, choice = move_values(table), ranking[0][0]
        best = _best(values) if values[choice].is_mistake else choice
        worth = f"{show_points(values[best])} {units(table.game)}"
        worth += _beside_the_next(table, values, best)
        return cls(agent, ranking, values, best, f"The coach suggests {name_move(table, best)}, worth {worth}.")


class Lesson(NamedTuple):
    """A mistake, and the better move."""

    place: int  # in its deal, from 0
    number: int  # in the game, from 1
    action: int
    better: int
    cost: float
    words: str


def values_caption(game: Game) -> str:
    others = "the other side's" if len(game.sides) == 2 else "the others' average"
    return f"{units(game)} expected in this deal, less {others}"


def show_points(value: Value) -> str:
    return signed(value.points, 1)


def rank_moves(player: Player, table: Table) -> Ranking:
    probabilities = player.probabilities(table)
    return sorted(((action, float(probabilities[action])) for action in legal_actions(table)), key=lambda own: -own[1])


def advise(player: Player, table: Table) -> Advice:
    return Advice.of(player.name, rank_moves(player, table), table)


def move_values(table: Table) -> dict[int, Value]:
    """By legal action. They depend only on what the seat to move has seen, so every command shows the same."""
    seen = Table(table.game, history=True).at(table.states).observe(table.turn)
    return _search(table.game.replace(reward="points"), seen["observation"].tobytes(), seen["action_mask"].tobytes())


@lru_cache(maxsize=1_024)
def _search(game: Game, observation: bytes, mask: bytes) -> dict[int, Value]:
    seen = {"observation": np.frombuffer(observation, np.int8), "action_mask": np.frombuffer(mask, np.int8)}
    search = trickgym.with_search("champion" if "champion" in registry.names(game) else "rule", game, seed=0)
    points = search.move_values({key: array.copy() for key, array in seen.items()})
    values = {}
    for action in np.flatnonzero(seen["action_mask"]).tolist():
        cost = float(np.nanmax(points) - points[action])
        is_mistake = cost > max(SURE_ERRORS * float(points.gap_errors[action]), LEAST_COST)
        values[action] = Value(float(points[action]), float(points.errors[action]), cost, is_mistake)
    return values


def _best(values: dict[int, Value]) -> int:
    return min(values, key=lambda action: values[action].cost)


def _beside_the_next(table: Table, values: dict[int, Value], suggested: int) -> str:
    """A worth means little alone. A move that a lesson names for its slightly higher value is about equal."""
    others = {action: value for action, value in values.items() if action != suggested}
    if not others:
        return ""
    second = _best(others)
    if not values[second].is_mistake:
        return f"; {name_move(table, second)} is about equal"
    return f", which is {values[suggested].points - values[second].points:,.1f} more than any other move"


def lessons(table: Table, index: int, seat: int) -> list[Lesson]:
    """The mistakes of `seat` that cost most in the deal `index`, dearest first."""
    found = []
    for place, (before, action) in enumerate(zip(positions(table, index), deal_of(table, index).moves, strict=False)):
        if before.turn == seat and len(legal_actions(before)) > 1:
            values = move_values(before)
            if values[action].is_mistake:
                better, cost = _best(values), values[action].cost
                moves = f"{name_move(before, better)} was better than {name_move(before, action)}"
                words = f"{moves}, by about {cost:,.1f} {units(table.game)}"
                found.append(Lesson(place, first_number(table, index) + place, action, better, cost, words))
    return sorted(found, key=lambda lesson: -lesson.cost)[:MOST_LESSONS]


def verdict(lessons: list[Lesson]) -> str:
    """The words that go above a deal's lessons."""
    return "Your moves that cost most:" if lessons else "The coach found no clear mistake of yours in this deal."
