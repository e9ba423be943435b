"""Write kit.md, the reference of `trickgym.kit`, from the docstrings."""

import inspect
import re
from pathlib import Path

from trickgym import kit
from trickgym.engine import game_api
from trickgym.engine.spec import MODULES

PAGE = Path(__file__).with_name("kit.md")
INTRODUCTION = """# The kit for games

This is the reference for [writing your own game](own_game.md).
`python docs/reference.py` makes it from the docstrings."""


def attributes(thing: object) -> dict[str, str]:
    """The entries under `Attributes:` in a docstring."""
    section = (inspect.getdoc(thing) or "").partition("Attributes:\n")[2]
    return {name: " ".join(text.split()) for name, text in re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", section, re.M)}


def described(thing: object) -> str:
    """A docstring in Markdown, with its attributes as a table."""
    prose = (inspect.getdoc(thing) or "").partition("Attributes:\n")[0].strip()
    rows = [f"| `{name}` | {text} |" for name, text in attributes(thing).items()]
    return "\n".join([prose, "", "| Name | Meaning |", "|---|---|", *rows]) if rows else prose


def heading(name: str, function: object) -> str:
    """A name with its parameters. Numba's intrinsics take a first one that callers do not give."""
    if isinstance(function, property):
        return f"`{name}`"
    parameters = inspect.signature(inspect.unwrap(function)).parameters.values()
    plain = [own.replace(annotation=own.empty) for own in parameters if own.name not in ("self", "typing")]
    return f"`{name}{inspect.Signature(plain)}`"


def members(kind: type) -> dict[str, object]:
    return {name: getattr(kind, name) for name in vars(kind) if not name.startswith("_")}


def listed(functions: dict[str, object]) -> str:
    return "\n".join(f"- {heading(name, own)}: {' '.join(described(own).split())}" for name, own in functions.items())


def page() -> str:
    names = {name: getattr(kit, name) for name in kit.__all__ if name not in attributes(kit)}
    parts = [INTRODUCTION, "## What a game defines"]
    for name, protocol in MODULES.items():
        parts += [f"### `{name}`", described(protocol), listed(members(protocol))]
        parts += ["It may also define these:", listed(members(getattr(game_api.Optional, name)))]
    parts += ["## Constants", described(kit).partition("\n\n")[2], "## Classes"]
    for name, kind in names.items():
        if isinstance(kind, type):
            signature = [] if kind is kit.GameState else [heading(name, kind)]
            parts += [f"### `{name}`", *signature, described(kind)]
            parts += [listed(members(kind))] if kind is kit.Layout else []
    parts += ["## Functions", listed({name: own for name, own in names.items() if not isinstance(own, type)})]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
