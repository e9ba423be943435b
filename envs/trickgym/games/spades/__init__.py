"""Spades: two pairs each promise a number of tricks, and spades are always trumps."""

from trickgym.games.spades import bot, rules, text, view
from trickgym.kit import Spec

SPEC = Spec(
    "spades", 0, "Spades", rules, view, bot, text,
    partnerships=True, suits_alike=True, relative_ranks=True, reads_digits=False,
)  # fmt: skip
