"""What shows an agent or a game to be the same in a later process, so that stored results may be used again."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from trickgym.agents.loading import AgentLike, Factory, names_code, resolve
from trickgym.agents.mixture import Mixture, read_pool
from trickgym.agents.policy import checkpoint_of
from trickgym.core.game import Game
from trickgym.networks.checkpoint import ModuleShape
from trickgym.support import imports
from trickgym.support.sources import OUR_PACKAGES, code_fingerprint, package_of


def agent_identity(agent: AgentLike, game: Game, **loading: bool) -> list[Any] | None:
    """Its name, its `fingerprint`, and any of the user's code that it runs. None for an unknown object."""
    if isinstance(agent, Mapping | list | tuple) and not hasattr(agent, "act"):
        members = [[agent_identity(own, game, **loading), share] for own, share in zip(*read_pool(agent), strict=True)]
        return members if all(identity for identity, _ in members) else None
    found = resolve(agent, game, 0, **loading)
    made = found(0) if isinstance(found, Factory) else found
    marks = [agent if isinstance(agent, str) else None, getattr(made, "fingerprint", None)]
    if isinstance(agent, str) and names_code(agent):
        maker: Any = found.make if isinstance(found, Factory) else type(found)
        marks.append(code_fingerprint(partial(maker, made)))
    for member in made.members if isinstance(made, Mixture) else [made]:
        if (checkpoint := checkpoint_of(member)) and isinstance(checkpoint.shape, ModuleShape):
            marks.append(code_fingerprint(imports.find(checkpoint.shape.module, "network")))
    return marks if any(marks) else None


def game_identity(game: Game) -> list[str]:
    """The code of a user's game, with its rule bot. A built-in game has none, since its version says all."""
    functions = game.spec.functions.values()
    return [code_fingerprint(own) for own in functions if package_of(str(own.__module__)) not in OUR_PACKAGES]
