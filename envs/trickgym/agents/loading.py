"""From a name, a path or an object to an agent."""

import copy
import inspect
import os
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from trickgym.agents import registry
from trickgym.agents.base import Agent, BatchAgent
from trickgym.agents.onnx import OnnxRunner
from trickgym.agents.policy import PolicyAgent
from trickgym.core.game import Game
from trickgym.core.game import game as find_game
from trickgym.engine.rng import check_seed
from trickgym.networks.checkpoint import Checkpoint, ModuleShape
from trickgym.networks.runner import BuiltInRunner, Runner
from trickgym.support import files, imports
from trickgym.support.errors import TrickgymError, check_flag, unknown

AgentLike = str | os.PathLike[str] | Agent | Callable[..., Agent]

POLICY_FILE = "policy.safetensors"


class AgentError(TrickgymError):
    """An agent raised an error, or chose an illegal action."""


def tidy_agent(name: str) -> str:
    """An agent's name from a file. Letter case matters only in paths and modules."""
    return name.strip().lower() if registry.find(name.strip().lower()) else name.strip()


def names_code(name: str) -> bool:
    """Whether an agent's name is `module:attribute`, which is imported."""
    return imports.is_import(name) and not registry.find(name) and not os.path.lexists(name)


def name_of(agent: object) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) else getattr(agent, "__name__", type(agent).__name__)


@dataclass(frozen=True)
class Factory:
    """A user's function or class that makes agents. It is given `game` and `seed` if it names them."""

    name: str
    make: Callable[..., Any]
    game: Game

    def __call__(self, seed: int | None) -> Agent:
        try:
            wanted = inspect.signature(self.make).parameters
            agent = self.make(**{key: value for key, value in (("game", self.game), ("seed", seed)) if key in wanted})
        except Exception as error:
            raise AgentError(f"the factory {self.name} raised {type(error).__name__}: {error}") from error
        if not hasattr(agent, "act"):
            raise AgentError(f"the factory {self.name} must return an object with an act method, not {agent!r}")
        return agent.for_game(self.game, seed) if isinstance(agent, BatchAgent) else agent


def resolve(
    agent: AgentLike,
    game: Game,
    seed: int | None,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
) -> Agent | Factory:
    """The agent that `agent` stands for, or the factory that makes it."""
    check_seed(seed)
    for flag, value in (("deterministic", deterministic), ("any_options", any_options), ("trusted", trusted)):
        check_flag(flag, value)
    if isinstance(agent, str) and (found := registry.find(agent)):
        return found[0].make(registry.Request(game, seed, deterministic, any_options, found[1]))
    if isinstance(agent, str) and names_code(agent):
        return _adopt(_with_flags(imports.find(agent, "agent"), deterministic, any_options), agent, game, seed)
    if isinstance(agent, str | os.PathLike):
        path = files.as_path(agent)
        if isinstance(agent, str) and len(path.parts) <= 1 and not path.suffix and not (agent and path.exists()):
            raise unknown("agent", agent, [*registry.choices(), "a checkpoint's path", "module:factory"])
        if re.search(r"\.py(:\w+)?$", path.name):
            raise TrickgymError(f"{agent} is a Python file; name an agent in it as module:name, from its folder")
        name = os.fspath(agent)
        if path.suffix.lower() == ".zip":
            imports.require_trust(trusted, f"{path} is a Stable-Baselines3 model, and loading one runs any code in it")
            return _adopt(_needing_torch("sb3.models:load_zip")(path, deterministic), name, game, seed)
        if path.suffix.lower() == ".onnx":
            return PolicyAgent(OnnxRunner.load(name), game, seed, deterministic, any_options)
        return PolicyAgent(runner_of(name, load_checkpoint(path, trusted)), game, seed, deterministic, any_options)
    return _adopt(_with_flags(agent, deterministic, any_options), name_of(agent), game, seed)


def load_checkpoint(path: Path, trusted: bool) -> Checkpoint:
    """The checkpoint at `path`, or in that run's folder, if its network may be built."""
    checkpoint = Checkpoint.load(path / POLICY_FILE if path.is_dir() else path)
    if isinstance(checkpoint.shape, ModuleShape):
        imports.require_trust(
            trusted, f"{path} names the network {checkpoint.shape.module}, and loading it imports that"
        )
    return checkpoint


def expand_folder(agent: AgentLike) -> list[Any]:
    """The checkpoints in a folder of snapshots, oldest first. Any other agent, a run's folder too, stands alone."""
    is_path = isinstance(agent, os.PathLike) or (isinstance(agent, str) and not registry.find(agent))
    if is_path and not ((folder := files.as_path(cast(str, agent))) / POLICY_FILE).exists():
        return [*map(str, sorted(folder.glob("*.safetensors")))] or [agent]
    return [agent]


def runner_of(name: str, checkpoint: Checkpoint) -> Runner:
    """This imports a user's network, so its checkpoint must be trusted."""
    if isinstance(checkpoint.shape, ModuleShape):
        return _needing_torch("networks.agent:ModuleRunner")(name, checkpoint)
    return BuiltInRunner(name, checkpoint)


def _needing_torch(name: str) -> Any:
    """What only torch can run is in the training package, which is imported only when a file needs it."""
    return pkgutil.resolve_name(f"trickgym_training.{name}")


def _with_flags(agent: Any, deterministic: bool, any_options: bool) -> Any:
    """The flags hold for a policy that is already loaded too, on a copy of it."""
    for flag, value in (("deterministic", deterministic), ("any_options", any_options)):
        if value and isinstance(agent, BatchAgent) and flag in vars(agent):  # others have no such setting
            setattr(agent := copy.copy(agent), flag, True)
    return agent


def _adopt(agent: Any, name: str, game: Game, seed: int | None) -> Agent | Factory:
    if isinstance(agent, BatchAgent):
        return agent.for_game(game, seed)
    if hasattr(agent, "act") and not isinstance(agent, type):
        return agent
    if callable(agent):
        return Factory(name, agent, game)
    raise TrickgymError(f"an agent is a name, a path, an object with an act method or a factory of them, not {agent!r}")


def load_agent(
    agent: AgentLike,
    game: str | Game,
    seed: int | None = None,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
    **options: object,
) -> Any:
    """An agent for `game` under rule `options`.

    `agent` is a built-in agent's name, such as `"champion"` or `"search:256"`, a checkpoint or its run's folder, an
    ONNX file, or `"module:factory"`. A policy takes its likeliest move if `deterministic`, and refuses options that
    it was not trained with unless `any_options`. A Stable-Baselines3 zip, and a checkpoint of a user's own network,
    run code when they load, so they need `trusted`.
    """
    rules = find_game(game, **options)
    found = resolve(agent, rules, seed, deterministic=deterministic, any_options=any_options, trusted=trusted)
    return found(seed) if isinstance(found, Factory) else found
