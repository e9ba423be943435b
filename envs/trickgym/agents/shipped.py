"""The trained policies that ship with the package. Each has a folder under `checkpoints`, with a file for each game."""

from functools import cache

from trickgym.agents.policy import PolicyAgent
from trickgym.core.game import Game
from trickgym.networks.checkpoint import Checkpoint, covers, describe_options, options_apart
from trickgym.support import files
from trickgym.support.errors import TrickgymError

FOR_FEW_OPTIONS = "champion-v0"  # it knows only its checkpoint's settings; the others know all rules with a whole pack


class ShippedAgent(PolicyAgent):
    def check_rules(self, game: Game) -> None:
        if not knows(self.name, game):
            super().check_rules(game)


@cache
def _checkpoint(name: str, stem: str) -> Checkpoint | None:
    path = files.shipped("checkpoints") / name / f"{stem}.safetensors"
    if not path.exists():
        return None
    checkpoint = Checkpoint.load(path)
    for weights in checkpoint.weights.values():  # every caller shares them
        weights.flags.writeable = False
    return checkpoint


def _find(name: str, game: Game) -> Checkpoint | None:
    """Under `reward="win"`, the network that plays for first place, if there is one."""
    to_win = _checkpoint(name, f"{game.name}-win") if game.options["reward"] == "win" else None
    return to_win or _checkpoint(name, game.name)


def knows(name: str, game: Game) -> bool:
    """Whether the policy `name` is made for these rules."""
    checkpoint = _find(name, game)
    if checkpoint is None or name == FOR_FEW_OPTIONS:
        return checkpoint is not None and covers(checkpoint.settings, game)
    return any((own.id, own.pack) == (game.id, game.pack) for own in checkpoint.settings)


def load_shipped(name: str, game: Game, seed: int | None, deterministic: bool, any_options: bool) -> PolicyAgent:
    checkpoint, bare = _find(name, game), name.rpartition("-")[0]
    if checkpoint is None:
        raise TrickgymError(f"there is no {bare} for {game.name}. Train one with: trickgym train {game.name}")
    if not any_options and not knows(name, game):
        unusual = options_apart(game, Game(game.id, {}))
        command = " ".join(["trickgym train", game.name, *map(_flag, unusual, unusual.values()), f"--from {name}"])
        raise TrickgymError(
            f"there is no {bare} for {game.name} with {describe_options(unusual)}. Train one with: {command}\n"
            "Or play the nearest one anyway, with any_options=True (--any-options)"
        )
    return ShippedAgent(name, checkpoint, game, seed, deterministic=deterministic, any_options=any_options)


def _flag(option: str, value: object) -> str:
    flag = option.replace("_", "-")
    return f"--{flag} {value}" if not isinstance(value, bool) else f"--{flag}" if value else f"--no-{flag}"
