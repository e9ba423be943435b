"""The agent `nash`: an equilibrium of one deal of any game that can be solved."""

from functools import lru_cache

import numpy as np

from trickgym.agents import registry
from trickgym.core.game import Game
from trickgym.evaluation.exact.cfr import gap, solve
from trickgym.evaluation.exact.short.equilibrium import Equilibrium
from trickgym.evaluation.exact.short.positions import is_short
from trickgym.evaluation.exact.solvable import one_deal
from trickgym.evaluation.exact.strategy import Strategy
from trickgym.evaluation.exact.subgame import SEATS, by_action
from trickgym.evaluation.exact.tabular import FORGETFUL, Table, TabularAgent, keys_at
from trickgym.evaluation.exact.tree import Tree, tree_of
from trickgym.games import kuhn, leduc
from trickgym.support.arrays import Floats
from trickgym.support.errors import TrickgymError

TOLERANCE = 1 / 20_000  # of the game's largest payoff


def _pooled(tree: Tree, reaches: list[Floats], history: bool) -> Table:
    """Decisions that look the same to an agent pool their reach."""
    choices = [np.flatnonzero(treeplex.sizes > 1) for treeplex in tree.treeplexes]
    keys = np.concatenate([keys_at(tree, seat, choices[seat], history) for seat in SEATS])
    distinct, places = np.unique(keys, return_inverse=True)
    rows = np.zeros((len(distinct), tree.game.num_actions))
    np.add.at(rows, places, np.concatenate([by_action(tree, seat, choices[seat], reaches[seat]) for seat in SEATS]))
    return Table(tree.game, history, distinct, rows)


@lru_cache(maxsize=4)
def _equilibrium(deal: Game) -> Table:
    """It reads the history only if the observations alone are not enough."""
    tree = tree_of(deal)
    tolerance = TOLERANCE * tree.largest_payoff
    reaches = solve(tree, tolerance)
    for history in (False, True):
        table = _pooled(tree, reaches, history)
        strategy = Strategy(TabularAgent("nash", deal, 0, table), deal)
        if gap(tree, [strategy.reach(tree, seat) for seat in SEATS]) <= tolerance * (1 + 1e-6):
            return table
    raise TrickgymError(f"no agent can play the equilibrium that was found for {deal.name}, {FORGETFUL}")


class NashAgent(TabularAgent):
    def __init__(self, game: Game, seed: int | None, deterministic: bool) -> None:
        deal = one_deal(game)
        self.suit_symmetry = "order" if is_short(deal) else "none"
        lookup = Equilibrium(deal) if is_short(deal) else _equilibrium(deal)
        super().__init__("nash-v0", game, seed, lookup, deterministic)

    def for_game(self, game: Game, seed: int | None) -> "NashAgent":
        return NashAgent(game, seed, self.deterministic)


def register_nash() -> None:
    def make(wanted: registry.Request) -> NashAgent:
        return NashAgent(wanted.game, wanted.seed, wanted.deterministic)

    def is_listed(game: Game) -> bool:
        """Finding out whether another game can be solved takes seconds, which a menu should not wait for."""
        return is_short(game) or game.spec in (kuhn.SPEC, leduc.SPEC)

    registry.register(registry.BuiltIn("nash", 0, make, is_listed), first=True)
