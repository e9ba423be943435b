"""The trained policies that ship with the package: one network for each game."""

from functools import cache

from trickgym.agents.policy import PolicyAgent
from trickgym.core.game import Game
from trickgym.networks.checkpoint import Checkpoint, binding_options, covers, describe_options
from trickgym.support import files
from trickgym.support.errors import TrickgymError

NEWEST = "champion-v0"


@cache
def _checkpoint(name: str) -> Checkpoint | None:
    path = files.shipped("checkpoints") / NEWEST / f"{name}.safetensors"
    if not path.exists():
        return None
    checkpoint = Checkpoint.load(path)
    for weights in checkpoint.weights.values():  # every caller shares them
        weights.flags.writeable = False
    return checkpoint


def has_champion(game: Game) -> bool:
    checkpoint = _checkpoint(game.name)
    return checkpoint is not None and covers(checkpoint.settings, game)


def load_champion(game: Game, seed: int | None, deterministic: bool, any_options: bool) -> PolicyAgent:
    checkpoint = _checkpoint(game.name)
    if checkpoint is None:
        raise TrickgymError(f"there is no champion for {game.name}. Train one with: trickgym train {game.name}")
    if not any_options and not covers(checkpoint.settings, game):
        usual = Game(game.id, {}).options
        unusual = {name: value for name, value in binding_options(game).items() if value != usual[name]}
        command = " ".join(["trickgym train", game.name, *map(_flag, unusual, unusual.values()), "--from champion"])
        raise TrickgymError(
            f"there is no champion for {game.name} with {describe_options(unusual)}. Train one with: {command}\n"
            "Or play the nearest one anyway, with any_options=True (--any-options)"
        )
    return PolicyAgent(NEWEST, checkpoint, game, seed, deterministic=deterministic, any_options=any_options)


def _flag(option: str, value: object) -> str:
    flag = option.replace("_", "-")
    return f"--{flag} {value}" if not isinstance(value, bool) else f"--{flag}" if value else f"--no-{flag}"
