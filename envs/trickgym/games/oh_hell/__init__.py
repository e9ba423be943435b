"""Oh Hell: everybody bids a number of tricks, and tries to take exactly that many."""

from trickgym.games.oh_hell import bot, rules, text, view
from trickgym.kit import Spec

SPEC = Spec(
    "oh_hell", 0, "Oh Hell", rules, view, bot, text,
    chance=rules.NUM_TRICKS, suits_alike=True, relative_ranks=True, reads_digits=False,
)  # fmt: skip
