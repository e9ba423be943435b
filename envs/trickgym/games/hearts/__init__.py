"""Hearts: four players pass three cards, and then avoid the hearts and the queen of spades."""

from trickgym.games.hearts import bot, rules, text, view
from trickgym.kit import Spec

SPEC = Spec(
    "hearts", 0, "Hearts", rules, view, bot, text,
    chance=rules.PASS_DIRECTION, reads_digits=False, toward_target=lambda states: -states["score"].min(axis=1),
)  # fmt: skip
