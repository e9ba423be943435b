"""Exact values: what a best response gains against an agent, and what one agent gains against another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from trickgym.agents.loading import AgentLike
from trickgym.core.game import Game
from trickgym.core.game import game as find_game
from trickgym.engine.options import Value
from trickgym.evaluation.exact.best_response import BestMoves
from trickgym.evaluation.exact.solvable import one_deal, subgames
from trickgym.evaluation.exact.strategy import Strategy
from trickgym.evaluation.exact.subgame import SEATS, Subgame
from trickgym.evaluation.exact.tabular import TabularAgent
from trickgym.support.errors import TrickgymError, whole_number
from trickgym.support.threads import MOST_THREADS, cores, in_parts

FORMAT_VERSION = 1

Found = TypeVar("Found")
Progress = Callable[[float], object]


@dataclass(frozen=True)
class Exploitability:
    """What a best response gains against an agent. Get one from `trickgym.exploitability`.

    Attributes:
        by_seat: What it scores at the dealer's left and as the dealer, in the unit of `evaluate`.
    """

    game: str
    options: dict[str, Value]
    agent: str
    by_seat: tuple[float, ...]
    _best_moves: BestMoves = field(compare=False)

    @property
    def value(self) -> float:
        """The mean over both seats. It is 0 for an equilibrium, and above 0 for any other agent."""
        return float(np.mean(self.by_seat))

    @cached_property
    def best_response(self) -> TabularAgent:
        """An agent that scores `value`. Its `history` is true if observations alone do not tell it enough."""
        return self._best_moves.agent(f"best response to {self.agent}")

    def __repr__(self) -> str:
        return f"{self.agent} in {self.game}: a best response gains exactly {self.value:.4f} points a deal"

    def summary(self) -> dict[str, Any]:
        """The figures and what they were measured on, as plain values."""
        figures = {name: getattr(self, name) for name in ("game", "options", "agent", "by_seat", "value")}
        return {"format": "exploitability", "version": FORMAT_VERSION, **figures}


def exploitability(
    game: str | Game,
    agent: AgentLike,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: object,
) -> Exploitability:
    """The exact gain of a best response against `agent`, in one deal of a small two-player game.

    The agent is asked for `probabilities_batch` at every decision that it can reach. One that has only `act` counts
    as deterministic. `threads` defaults to all cores, and `progress` is given each share of the work just finished.
    """
    deal = _deal(game, options)
    strategy = Strategy(agent, deal, deterministic=deterministic, any_options=any_options, trusted=trusted)

    def respond(subgame: Subgame, seat: int) -> tuple[float, np.ndarray]:
        gain, is_best = subgame.treeplexes[seat].best_response(subgame.values(seat, strategy.reach(subgame, 1 - seat)))
        return gain, np.packbits(is_best)

    found = _for_each_seat(subgames(deal, strategy.history, strategy.treats_suits_alike), respond, threads, progress)
    by_seat = np.mean([[gain for gain, _ in seats] for seats in found], axis=0)
    moves = BestMoves(deal, strategy.history, [[flags for _, flags in seats] for seats in found])
    return Exploitability(deal.id, deal.stored_options, strategy.name, tuple(by_seat.tolist()), moves)


def expected_value(
    game: str | Game,
    agent: AgentLike,
    opponent: AgentLike,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
    threads: int | None = None,
    **options: object,
) -> float:
    """The points a deal that `evaluate` estimates for `agent` against `opponent`, exactly.

    It takes the games and the agents that `exploitability` takes.
    """
    deal = _deal(game, options)
    loading = {"deterministic": deterministic, "any_options": any_options, "trusted": trusted}
    ours, theirs = Strategy(agent, deal, **loading), Strategy(opponent, deal, **loading)

    def play(subgame: Subgame, seat: int) -> float:
        return float(ours.reach(subgame, seat) @ subgame.values(seat, theirs.reach(subgame, 1 - seat)))

    parts = subgames(deal, ours.history or theirs.history, ours.treats_suits_alike and theirs.treats_suits_alike)
    return float(np.mean(_for_each_seat(parts, play, threads, None)))


def _deal(game: str | Game, options: Mapping[str, object]) -> Game:
    rules = find_game(game, **options)
    if options.get("max_deals", 1) != 1 or rules.options["reward"] == "win":
        raise TrickgymError("exact values are of one deal's points; leave max_deals and reward out")
    return one_deal(rules)


def _for_each_seat(
    parts: Sequence[Subgame], work: Callable[[Subgame, int], Found], threads: int | None, progress: Progress | None
) -> list[list[Found]]:
    """What `work` gives, by subgame and then by seat."""
    threads = cores() if threads is None else whole_number("threads", threads, 1, MOST_THREADS)
    jobs, found = list(np.ndindex(len(parts), len(SEATS))), {}

    def do(own: slice) -> None:
        for part, seat in jobs[own]:
            found[part, seat] = work(parts[part], seat)
            if progress:
                progress(1 / len(jobs))

    in_parts(do, len(jobs), threads)
    return [[found[part, seat] for seat in SEATS] for part in range(len(parts))]
