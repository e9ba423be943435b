"""What shows an agent or a game to be the same in a later process, so that stored results may be used again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from trickgym.agents.copies import is_random
from trickgym.agents.native.bots import NativeAgent
from trickgym.agents.players import Player
from trickgym.agents.policy import checkpoint_of
from trickgym.agents.search.expert import Searcher
from trickgym.agents.searching import UsersPolicy
from trickgym.core.game import Game
from trickgym.engine.fingerprint import CONSTANTS, Names, Walk
from trickgym.networks.checkpoint import ModuleShape
from trickgym.support import imports
from trickgym.support.arrays import as_array
from trickgym.support.sources import OUR_PACKAGES, file_of, is_library, package_of, sources_digest

DESCRIBED = (np.ndarray, tuple, list, set, frozenset, dict)  # by any walk
PARTS: dict[type, Callable[[Any], object]] = {
    MethodType: attrgetter("__func__", "__self__"),
    partial: attrgetter("func", "args", "keywords"),
    property: attrgetter("fget"),
    type(Path()): str,
}


def agent_identity(player: Player) -> list[Any]:
    """All that is known of how an agent plays: its `fingerprint` or else its name, and the user's code that it runs."""
    if player.members:
        return [*map(agent_identity, player.members), player.agent.weights.round(12).tolist()]
    return [player.fingerprint or player.name, *agent_code(player)]


def field_fingerprint(field: list[Player], game: Game) -> str | None:
    """What tells a match's opponents from others of the same names. Any code of the user's comes after a `+`."""
    declared = " ".join(str(player.fingerprint) for player in field if player.fingerprint)
    code = [*(digest for player in field for digest in agent_code(player)), *game_code(game)]
    return f"{declared}+{Walk().digest(code)}" if code else declared or None


def agent_code(player: Player) -> list[str]:
    """Digests of the user's code that an agent runs. A `fingerprint` stands in for all of it but a network's class."""
    if not isinstance(searcher := player.agent, Searcher):
        return _code_of(player.agent, player)
    return [*_code_of(searcher.policy, player), *([] if searcher.belief is None else _code_of(searcher.belief, player))]


def _code_of(agent: Any, player: Player) -> list[str]:
    if inner := [agent.player] if isinstance(agent, UsersPolicy) else player.members:
        return [digest for member in inner for digest in agent_code(member)]
    if (checkpoint := checkpoint_of(agent)) and isinstance(checkpoint.shape, ModuleShape):
        return [code_digest(imports.find(checkpoint.shape.module, "network"))]
    code = [agent.make_bot if isinstance(agent, NativeAgent) else agent]
    code += [player.factory.make] if player.factory else []
    return [] if player.fingerprint else [code_digest(own) for own in code if _is_users(own)]


@lru_cache(maxsize=256)
def game_code(game: Game) -> list[str]:
    """A digest of a user's game, with its rule bot. A built-in game has none, since its version says all."""
    own = [function for function in game.spec.functions.values() if _is_users(function)]
    return [code_digest(*own)] if own else []


def code_digest(*things: Any) -> str:
    """A digest of a user's classes, functions or objects: of their source files, and of what the objects hold."""
    walk = _UsersWalk(home=_module_of(things[0]))
    return walk.digest([walk.digest(things), sources_digest(walk.modules, walk.is_users)])


def _module_of(code: object) -> str:
    return str(getattr(code, "__module__", ""))


def _is_users(code: object) -> bool:
    return package_of(_module_of(code)) not in OUR_PACKAGES


class _UsersWalk(Walk):
    """Goes into objects, and notes the modules of their code. It reads only code that has no file, as in a notebook."""

    def __init__(self, home: str) -> None:
        super().__init__()
        self.home, self.modules, self.held = home, set[str](), dict[int, object]()

    def is_users(self, module: str) -> bool:
        return not is_library(module, self.home)

    def follows(self, module: str) -> bool:
        self.modules.add(module)
        return self.is_users(module) and not file_of(module)

    def describe(self, value: Any, names: Names = ()) -> Iterator[str]:
        if isinstance(value, np.ndarray) and value.dtype.hasobject:  # its bytes are addresses
            value = value.tolist()
        parts = None if isinstance(value, CONSTANTS) else self._parts(value)
        if parts is not None or isinstance(value, list | dict):
            if id(value) in self.held:  # it may hold itself
                return
            self.held[id(value)] = value
        yield from super().describe(value, names)
        if parts is not None:
            yield from self.describe(parts)

    def _parts(self, value: Any) -> object:
        """What else a value holds, which compiled code could not read."""
        kind = type(value)
        if isinstance(value, type):
            own = {name: member for name, member in vars(value).items() if callable(member) or name[:2] != "__"}
            own.pop("__annotate_func__", None)  # from Python 3.14, it reaches the number of the class's line
            return value.__bases__, self.follows(value.__module__) and own
        if kind in PARTS:
            return PARTS[kind](value)
        if isinstance(function := getattr(value, "__wrapped__", value), FunctionType):
            return function.__kwdefaults__
        if hasattr(kind, "detach"):
            return as_array("a tensor", value)
        if hasattr(kind, "state_dict") or self.is_users(kind.__module__):
            return kind, object.__getstate__(value)
        if hasattr(kind, "act"):
            return getattr(value, "fingerprint", None)
        if _is_users(kind) and not is_random(value) and not isinstance(value, DESCRIBED):
            with suppress(Exception):  # a library's object is known by what pickle would keep of it, if anything
                return [[*part] if isinstance(part, Iterator) else part for part in value.__reduce_ex__(4)]
        return None
