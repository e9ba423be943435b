"""Partnership Spades, by the rules of OpenSpiel's `spades`."""

from pathlib import Path

from trickgym.kit import Spec
from trickgym_spades import bot, rules, text, view

SPEC = Spec(
    "spades", 0, "Spades", rules, view, bot, text, partnerships=True, page=Path(__file__).with_name("spades.md")
)
