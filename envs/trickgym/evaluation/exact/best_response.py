"""How much a best response gains against an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trickgym.agents.loading import AgentError, AgentLike
from trickgym.agents.players import Player
from trickgym.core.batch import Batch
from trickgym.core.game import Game
from trickgym.core.game import game as find_game
from trickgym.engine.options import Value
from trickgym.evaluation.exact.positions import POSITIONS_AT_ONCE, SEATS, cuts, relabelling, short_game
from trickgym.evaluation.exact.symmetry import twins_of
from trickgym.evaluation.exact.tree import Seat, tree_of
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.errors import TrickgymError, whole_number
from trickgym.support.threads import MOST_THREADS, cores, in_parts

FORMAT_VERSION = 1
POSITIONS_ASKED_TWICE = 128


@dataclass(frozen=True)
class Exploitability:
    """`by_seat` is what a best response scores at the dealer's left and as the dealer, in points a deal."""

    game: str
    options: dict[str, Value]
    agent: str
    by_seat: tuple[float, ...]

    @property
    def value(self) -> float:
        """The mean over both seats. It is 0 for an equilibrium, and above 0 for any other agent."""
        return float(np.mean(self.by_seat))

    def __repr__(self) -> str:
        return f"{self.agent} in {self.game}: a best response gains exactly {self.value:.4f} points a deal"

    def summary(self) -> dict[str, Any]:
        return {"format": "exploitability", "version": FORMAT_VERSION, **vars(self), "value": self.value}


def exploitability(
    game: str | Game,
    agent: AgentLike,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
    **options: object,
) -> Exploitability:
    """The exact gain of a best response against `agent`, in one deal of two-player `okinawa_pots` with 2 or 3 ranks.

    The agent is asked for `probabilities_batch` at every decision that it can reach. One that has only `act` counts
    as deterministic. `threads` defaults to all cores, and `progress` is given each share of the work just finished.
    """
    rules = short_game(find_game(game, **options))
    if options.get("max_deals", 1) != 1 or options.get("reward", "points") == "win":
        raise TrickgymError("exact exploitability is of one deal's points; leave max_deals and reward out")
    threads = cores() if threads is None else whole_number("threads", threads, 1, MOST_THREADS)
    loading = {"deterministic": deterministic, "any_options": any_options, "trusted": trusted}
    player = Player(agent, rules, 0, threads=1, **loading)
    tree = tree_of(rules, player.history)
    jobs = [(cut, seat) for cut in cuts(rules, player.treats_suits_alike) for seat in SEATS]
    gains = np.zeros(len(jobs))
    for seat in tree.seats if player.is_symmetric else ():
        twins_of(rules, seat)  # once, before the threads want it

    def work(part: slice) -> None:
        for job, (cut, seat) in list(enumerate(jobs))[part]:
            reach = _reach(rules, player, tree.seats[1 - seat], relabelling(rules, cut))
            gains[job] = tree.seats[seat].treeplex.best_response(tree.values(seat, reach))
            if progress:
                progress(1 / len(jobs))

    in_parts(work, len(jobs), threads)
    by_seat = gains.reshape(-1, len(SEATS)).mean(axis=0)
    return Exploitability(rules.id, rules.stored_options, player.name, tuple(by_seat.tolist()))


def _reach(game: Game, player: Player, seat: Seat, labels: Rows) -> Floats:
    """How likely the agent's own moves make each sequence. It is not asked where it never goes."""
    treeplex = seat.treeplex
    policy, reach = np.ones(len(treeplex.actions)), treeplex.new_reach()
    is_asked, twins = twins_of(game, seat) if player.is_symmetric else (treeplex.sizes > 1, slice(None))
    for level in treeplex.levels:
        asked = level.start + np.flatnonzero(is_asked[level] & (reach[treeplex.parents[level]] > 0))
        for start in range(0, len(asked), POSITIONS_AT_ONCE):
            decisions = asked[start : start + POSITIONS_AT_ONCE]
            probabilities = _ask(game, player, seat, decisions, labels)
            if not start:
                again = _ask(game, player, seat, decisions[:POSITIONS_ASKED_TWICE][::-1], labels)[::-1]
                _check_repeatable(player, probabilities[:POSITIONS_ASKED_TWICE], again)
            rows, children = treeplex.children(decisions)
            policy[children] = probabilities[rows, labels[treeplex.actions[children]]]
        treeplex.spread(policy[twins], reach, level)
    return reach


def _ask(game: Game, player: Player, seat: Seat, decisions: Ints, labels: Rows) -> Floats:
    states = seat.witnesses.states(game, decisions, labels)
    seen = Batch(game, states, history=player.history).observe()
    return player.weigh(states, seen.observation, seen.action_mask)


def _check_repeatable(player: Player, first: Floats, again: Floats) -> None:
    if not np.allclose(first, again, atol=1e-3):
        raise AgentError(
            f"the agent {player.name} gave two answers in one position, so it is not deterministic. To measure an "
            "agent that mixes its moves, give it probabilities_batch(observations, masks), which must not vary"
        )
