"""Torch modules as agents, and as checkpoints."""

from typing import Any

import torch
from torch import nn

import trickgym
from trickgym import Game, TrickgymError
from trickgym.agents.loading import runner_of
from trickgym.agents.policy import PolicyAgent
from trickgym.agents.sampling import Logits
from trickgym.networks.checkpoint import Checkpoint
from trickgym.networks.runner import Runner
from trickgym.support import files
from trickgym.support.arrays import Rows
from trickgym.support.errors import blaming, check_flag
from trickgym.support.threads import lock_for
from trickgym_training.networks.network import Network, check_rebuilding, network_of
from trickgym_training.networks.registry import NetworkSettings, name_of, plain_args


class ModuleRunner(Runner):
    """A checkpoint of a user's own network. `trickgym.load_agent` makes one once the user trusts the file."""

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name, checkpoint.settings, checkpoint.content)
        self.network = network_of(checkpoint, checkpoint.settings[0], name)
        self.network.check()
        self.checkpoint, self.greedy, self.history = checkpoint, checkpoint.greedy, self.network.history

    @torch.no_grad()
    def logits(self, rows: Rows, threads: int) -> Logits:
        with lock_for(self.network):  # a user's module may not expect threads
            return self.network(torch.tensor(rows))[0].float().numpy()


def agent_of(name: str, checkpoint: Checkpoint, game: Game) -> PolicyAgent:
    return PolicyAgent(runner_of(name, checkpoint), game)


def save_agent(
    model: nn.Module,
    path: files.PathLike,
    game: str | Game,
    *,
    args: dict[str, Any] | None = None,
    greedy: bool = False,
    **options: object,
) -> None:
    """Save a torch model as a checkpoint for `game` under rule `options`, to play, to export or to train on from.

    It is loaded as `type(model)(game, **args)`, so give the `args` that it was made with. With `greedy`, it always
    takes the action with the highest output.
    """
    if not isinstance(model, nn.Module):
        raise TrickgymError(f"save_agent takes a torch.nn.Module, not {model!r}")
    if (suffix := files.as_path(path).suffix.lower()) in (".onnx", ".zip"):
        raise TrickgymError(f"a file that ends in {suffix} is not loaded as a checkpoint; end its name in .safetensors")
    if not isinstance(args, dict | None):
        raise TrickgymError(f"args must be a dict of the model's keywords, not {args!r}")
    rules = trickgym.game(game, **options)
    if not isinstance(model, Network):
        settings = NetworkSettings.model_construct(module=name_of(type(model)), args=plain_args(args or {}))
        model = Network(model, settings, rules)
    if args and model.is_built_in:  # its checkpoint takes the sizes from the model itself
        with blaming(f"making the network {model.settings.module}"), torch.device("meta"):
            if type(model.module)(rules, **args).shape != model.module.shape:
                raise TrickgymError(f"the model is {model.module.shape}, so it was not made with the args {args}")
    model.check()
    check_rebuilding(model)
    model.checkpoint([rules], check_flag("greedy", greedy)).save(path)
