"""The short game's subgames. Both seats see the cut, and one tree serves for every cut once its cards are renamed."""

from trickgym.core.game import Game
from trickgym.engine.cards import CARDS, RANKS, cards_in
from trickgym.evaluation.exact.short.positions import relabelling
from trickgym.evaluation.exact.short.symmetry import twins_of
from trickgym.evaluation.exact.short.tree import Tree, tree_of
from trickgym.evaluation.exact.subgame import Twins
from trickgym.support.arrays import Floats, Ints, States
from trickgym.support.threads import lock_for


class Cut:
    """The `Subgame` in which `card` is cut."""

    def __init__(self, tree: Tree, card: int) -> None:
        self.game, self.tree, self.labels = tree.game, tree, relabelling(tree.game, card)
        self.treeplexes = [seat.treeplex for seat in tree.seats]

    def values(self, seat: int, others_reach: Floats) -> Floats:
        return self.tree.values(seat, others_reach)

    def states(self, seat: int, decisions: Ints) -> States:
        return self.tree.seats[seat].witnesses.states(self.game, decisions, self.labels)

    def twins(self, seat: int) -> Twins:
        with lock_for(self.tree):  # so that threads do not all work them out
            return twins_of(self.game, self.tree.seats[seat])


def cuts_of(game: Game, history: bool, suits_alike: bool) -> list[Cut]:
    """With `suits_alike`, the clubs stand for all suits."""
    tree = tree_of(game, history)
    return [Cut(tree, card) for card in cards_in(game.pack) if card < (RANKS if suits_alike else CARDS)]
