"""What each move is worth, and which moves of a deal cost most."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

import trickgym
from trickgym import Game
from trickgym.agents import registry
from trickgym.agents.players import Player
from trickgym.agents.search.expert import Searcher
from trickgym.core.table import Table
from trickgym.engine.pieces import signed
from trickgym.render.text import units
from trickgym.support.arrays import Rows
from trickgym_app.play import reasons
from trickgym_app.play.history import deal_of, first_number, positions
from trickgym_app.play.words import legal_actions, name_move

# A move is a mistake only if it is behind the best by this many standard errors, and by this many points. The best of
# many noisy values is flattered, which is why two standard errors are too few.
SURE_ERRORS, LEAST_COST = 3.0, 0.1
SMALL_GAP = 0.5  # points, within which two moves are about equal
LEAST_SHARE = 0.01  # of an equilibrium, below which a move is left over from solving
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
    best: int  # the agent's own choice, unless that or the move that was made is a mistake
    suggestion: str  # that move in a sentence
    reason: str  # why it is better than the move that was made, if that is a mistake

    @classmethod
    def of(cls, agent: str, ranking: Ranking, table: Table, made: int | None = None) -> Self:
        """If the move that was `made` is a mistake, the suggestion and the reason are those of its lesson."""
        values, best, reason = move_values(table), ranking[0][0], ""
        if made is not None and values[made].is_mistake:
            best, reason = _correction(table, made)
        elif values[best].is_mistake:
            best = _best(values)
        worth = f"{show_points(values[best])} {units(table.game)}{_beside_the_next(table, values, best)}"
        return cls(agent, ranking, values, best, f"The coach suggests {name_move(table, best)}, worth {worth}.", reason)


class Lesson(NamedTuple):
    """A mistake, and the better move."""

    place: int  # in its deal, from 0
    number: int  # in the game, from 1
    action: int
    better: int
    cost: float
    words: str
    reason: str


def values_caption(game: Game) -> str:
    others = "the other side's" if len(game.sides) == 2 else "the others' average"
    return f"{units(game)} expected in this deal, less {others}"


def show_points(value: Value) -> str:
    return signed(value.points, 1)


def rank_moves(player: Player, table: Table) -> Ranking:
    probabilities = player.probabilities(table)
    return sorted(((action, float(probabilities[action])) for action in legal_actions(table)), key=lambda own: -own[1])


def advise(player: Player, table: Table, made: int | None = None) -> Advice:
    return Advice.of(player.name, rank_moves(player, table), table, made)


class _Seen(NamedTuple):
    """All that the coach knows of a position: what the seat to move has seen. So every command shows the same."""

    game: Game
    observation: bytes
    action_mask: bytes

    @classmethod
    def at(cls, table: Table) -> Self:
        seen = Table(table.game, history=True).at(table.states).observe(table.turn)
        return cls(table.game.replace(reward="points"), seen["observation"].tobytes(), seen["action_mask"].tobytes())

    def arrays(self) -> dict[str, Rows]:
        return {key: np.frombuffer(getattr(self, key), np.int8).copy() for key in ("observation", "action_mask")}

    def searcher(self) -> Searcher:
        """A new one, so that it draws the same worlds each time."""
        return trickgym.with_search(
            "champion" if "champion" in registry.names(self.game) else "rule", self.game, seed=0
        )


def move_values(table: Table) -> dict[int, Value]:
    """By legal action."""
    return _search(_Seen.at(table))


@lru_cache(maxsize=1_024)
def _search(seen: _Seen) -> dict[int, Value]:
    points = seen.searcher().move_values(seen.arrays())
    values, sound = {}, _equilibrium_moves(seen)
    for action in np.flatnonzero(seen.arrays()["action_mask"]).tolist():
        cost = float(np.nanmax(points) - points[action])
        is_mistake = action not in sound and cost > max(SURE_ERRORS * float(points.gap_errors[action]), LEAST_COST)
        values[action] = Value(float(points[action]), float(points.errors[action]), cost, is_mistake)
    return values


def _equilibrium_moves(seen: _Seen) -> list[int]:
    """Those that a solved game's equilibrium makes. They are no mistakes, whatever they cost against a fixed policy."""
    if "nash" not in registry.names(seen.game):
        return []
    return np.flatnonzero(trickgym.load_agent("nash", seen.game).probabilities(seen.arrays()) >= LEAST_SHARE).tolist()


def _best(values: dict[int, Value]) -> int:
    return min(values, key=lambda action: values[action].cost)


def _correction(table: Table, mistake: int) -> tuple[int, str]:
    """The best move, and why it is better, from the worlds that gave the values."""
    seen, better = _Seen.at(table), _best(move_values(table))
    searcher = seen.searcher()
    worlds, counts = searcher.sample_worlds(seen.arrays())
    names = [name_move(table, action) for action in (mistake, better)]
    deals = [reasons.endings(searcher.policy, worlds, action) for action in (mistake, better)]
    return better, reasons.compare(seen.game, names, deals, counts / counts.sum())


def _beside_the_next(table: Table, values: dict[int, Value], suggested: int) -> str:
    """A worth means little alone."""
    others = {action: value for action, value in values.items() if action != suggested}
    if not others:
        return ""
    second = _best(others)
    gap, name = values[suggested].points - values[second].points, name_move(table, second)
    if values[second].is_mistake:
        return f", which is {gap:,.1f} more than any other move"
    if abs(gap) <= SMALL_GAP:
        return f"; {name} is about equal"
    return f"; it is unsure about {name}, which came out {abs(gap):,.1f} {'behind' if gap > 0 else 'ahead'}"


def lessons(table: Table, index: int, seat: int) -> list[Lesson]:
    """The mistakes of `seat` that cost most in the deal `index`, dearest first."""
    before, moves = positions(table, index), deal_of(table, index).moves
    values = {
        place: move_values(before[place])[action]
        for place, action in enumerate(moves)
        if before[place].turn == seat and len(legal_actions(before[place])) > 1
    }
    mistakes = sorted((place for place in values if values[place].is_mistake), key=lambda place: -values[place].cost)
    found = []
    for place in mistakes[:MOST_LESSONS]:
        position, action, cost = before[place], moves[place], values[place].cost
        better, reason = _correction(position, action)
        words = f"{name_move(position, better)} was better than {name_move(position, action)}"
        words += f", by about {cost:,.1f} {units(table.game)}"
        found.append(Lesson(place, first_number(table, index) + place, action, better, cost, words, reason))
    return found


def verdict(lessons: list[Lesson]) -> str:
    """The words that go above a deal's lessons."""
    return "Your moves that cost most:" if lessons else "The coach found no clear mistake of yours in this deal."
