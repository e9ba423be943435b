"""A game's rules, from the page that it ships with."""

import re

from trickgym import Game

TRICKS = (
    "The leader plays any card. The others must follow suit if they can, and otherwise play any card. The best trump "
    "takes the trick, or else the best card of the suit led, and its winner leads next."
)


def rules_in_markdown(game: Game) -> str:
    page = game.spec.page
    text = page.read_text(encoding="utf-8") if page else ""
    sections = re.findall(r"^## (?:Rules|Rulings|Options)\n.*?(?=^## |\Z)", text, re.DOTALL | re.MULTILINE)
    without_links = re.sub(r"<!--.*?-->\n|\[([^]]*)\]\([^)]*\)", r"\1", "".join(sections))
    return f"# {game.spec.title}\n\n{TRICKS}\n\n{without_links}"
