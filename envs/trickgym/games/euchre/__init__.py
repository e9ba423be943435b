"""Euchre: two pairs, five tricks, and the two jacks of the trump's colour as the best cards."""

from trickgym.games.euchre import bot, rules, text, view
from trickgym.kit import Spec

SPEC = Spec(
    "euchre", 0, "Euchre", rules, view, bot, text,
    partnerships=True, suit_calls=rules.NAME_TRUMP, suits_alike=True, zero_sum=True, reads_digits=False,
    toward_target=lambda states: states["tally"].max(axis=1),
)  # fmt: skip
