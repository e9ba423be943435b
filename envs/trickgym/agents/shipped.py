"""The trained policies that ship with the package. Each has a folder under `checkpoints`, with a file for each game."""

from functools import cache

from trickgym.agents.policy import PolicyAgent
from trickgym.core.game import Game
from trickgym.networks.checkpoint import Checkpoint, covers, describe_options, options_apart
from trickgym.networks.runner import BuiltInRunner, Runner
from trickgym.support import files
from trickgym.support.errors import TrickgymError

FOR_FEW_OPTIONS = "champion-v0"  # it knows only its checkpoint's settings; the others know all rules with a whole pack


class ShippedRunner(BuiltInRunner):
    def for_game(self, game: Game, any_options: bool) -> Runner:
        """A game on wins and a game on points each get their own network, whichever this one is."""
        super().for_game(game, any_options or knows(self.name, game))
        return _find(self.name, game) or self


@cache
def _runner(name: str, stem: str) -> ShippedRunner | None:
    path = files.shipped("checkpoints") / name / f"{stem}.safetensors"
    if not path.exists():
        return None
    checkpoint = Checkpoint.load(path)
    for weights in checkpoint.weights.values():  # every caller shares them
        weights.flags.writeable = False
    return ShippedRunner(name, checkpoint)


def _find(name: str, game: Game) -> ShippedRunner | None:
    """Under `reward="win"`, the network that plays for first place, if there is one."""
    to_win = _runner(name, f"{game.name}-win") if game.options["reward"] == "win" else None
    return to_win or _runner(name, game.name)


def knows(name: str, game: Game) -> bool:
    """Whether the policy `name` is made for these rules."""
    runner = _find(name, game)
    if runner is None or name == FOR_FEW_OPTIONS:
        return runner is not None and covers(runner.settings, game)
    return any((own.id, own.pack) == (game.id, game.pack) for own in runner.settings)


def is_shipped(agent: object) -> bool:
    return isinstance(agent, PolicyAgent) and isinstance(agent.runner, ShippedRunner)


def load_shipped(name: str, game: Game, seed: int | None, deterministic: bool, any_options: bool) -> PolicyAgent:
    if (runner := _find(name, game)) is None:
        raise TrickgymError(f"there is no {_missing(name, game)}. Train one with: trickgym train {game.name}")
    if not any_options and not knows(name, game):
        unusual = options_apart(game, Game(game.id, {}))
        command = " ".join(["trickgym train", game.name, *map(_flag, unusual, unusual.values()), f"--from {name}"])
        raise TrickgymError(
            f"there is no {_missing(name, game)} with {describe_options(unusual)}. Train one with: {command}\n"
            "Or play the nearest one anyway, with any_options=True (--any-options)"
        )
    return PolicyAgent(runner, game, seed, deterministic, any_options)


def _missing(name: str, game: Game) -> str:
    """It gives the version only if another would do."""
    bare = name.rpartition("-")[0]
    versions = files.shipped("checkpoints").glob(f"{bare}-v*")
    return f"{name if any(knows(folder.name, game) for folder in versions) else bare} for {game.name}"


def _flag(option: str, value: object) -> str:
    flag = option.replace("_", "-")
    return f"--{flag} {value}" if not isinstance(value, bool) else f"--{flag}" if value else f"--no-{flag}"
