"""Which games the exact tools take, and their trees."""

from collections.abc import Sequence

from trickgym.core.game import Game
from trickgym.evaluation.exact.short.cuts import cuts_of
from trickgym.evaluation.exact.short.positions import is_short
from trickgym.evaluation.exact.subgame import SEATS, Subgame
from trickgym.evaluation.exact.tree import tree_of
from trickgym.evaluation.exact.unfolding import UnsolvableError

BUILT_IN = "Of the built-in games, that takes kuhn, leduc, or okinawa_pots with players=2, and ranks=2 or ranks=3"


def one_deal(game: Game) -> Game:
    """One deal of `game`, played for points. A game that cannot be solved is refused, with the reason."""
    deal = game.replace(max_deals=1, reward="points")
    try:
        if game.players != len(SEATS):
            raise UnsolvableError(f"it has {game.players} players, and the solver is for two players")
        if not is_short(deal):
            tree_of(deal)
    except UnsolvableError as error:
        raise UnsolvableError(f"{game!r} cannot be solved exactly: {error}. {BUILT_IN}") from None
    return deal


def is_solvable(game: Game) -> bool:
    try:
        one_deal(game)
    except UnsolvableError:
        return False
    return True


def subgames(deal: Game, history: bool, suits_alike: bool) -> Sequence[Subgame]:
    """The equally likely parts of `one_deal`'s game, for agents that may read the history or treat all suits alike.

    With `suits_alike` there may be only n of them, and part i then stands for the parts i + n, i + 2n and so on.
    """
    return cuts_of(deal, history, suits_alike) if is_short(deal) else [tree_of(deal)]
