"""The render modes that all environments offer."""

from typing import Any

from gymnasium import logger

from trickgym.core.table import Table
from trickgym.render import text
from trickgym.support.console import say
from trickgym.support.errors import unknown

RENDER_MODES = ("ansi", "human", "rgb_array")


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def render_table(table: Table, mode: str | None) -> Any:
    """The table with all hands: as text (`ansi`), printed (`human`) or as a picture (`rgb_array`)."""
    if mode == "ansi":
        return text.render(table)
    if mode == "rgb_array":
        from trickgym.render.picture import draw_table  # slow to import

        return draw_table(table.game, table.state)
    if mode == "human":
        say(f"{text.render(table)}\n")
    else:
        logger.warn("there is nothing to render; make the environment with a render_mode")
    return None
