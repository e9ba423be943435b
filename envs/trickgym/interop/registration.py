"""Every game's id in the registries of PettingZoo and Gymnasium."""

import re

import gymnasium
import pettingzoo

from trickgym.core import registry


def _register(game: str) -> None:
    if (name := f"trickgym/{game}") in gymnasium.registry:
        return
    pettingzoo.register("aec", name, "trickgym:make", kwargs={"name": game})
    gymnasium.register(
        name,
        "trickgym.interop.single_seat:SoloEnv",
        vector_entry_point="trickgym.interop.vector:SoloVectorEnv",
        kwargs={"name": game},
        order_enforce=False,  # wrappers would hide action_masks()
        disable_env_checker=True,
    )


def register_games() -> None:
    """A plug-in's id is known from its entry point's name, without importing it."""
    registry.for_each(lambda spec: _register(spec.id))
    for plugin in registry.plugins():
        if named := re.fullmatch(r"(\w+)(-v\d+)?", plugin.name):
            _register(named[1] + (named[2] or "-v0"))
