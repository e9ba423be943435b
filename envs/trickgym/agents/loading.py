"""From a name, a path or an object to an agent."""

import copy
import hashlib
import inspect
import os
import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from trickgym.agents import registry
from trickgym.agents.base import Agent, BatchAgent
from trickgym.agents.mixture import FORMAT as MIXTURE
from trickgym.agents.mixture import Mixture, read_members, read_pool
from trickgym.agents.onnx import OnnxRunner
from trickgym.agents.paths import file_kind
from trickgym.agents.policy import PolicyAgent
from trickgym.core.game import Game
from trickgym.core.game import game as find_game
from trickgym.engine.rng import Stream, check_seed, seeds
from trickgym.networks.checkpoint import LARGEST_FILE, Checkpoint, ModuleShape
from trickgym.networks.runner import BuiltInRunner
from trickgym.support import files, imports
from trickgym.support.errors import AgentError, TrickgymError, check_flag, unknown
from trickgym.support.tensors import read_tensors

AgentLike = str | os.PathLike[str] | Agent | Callable[..., Agent] | Mapping[Any, float] | Sequence[Any]
Flags = dict[str, bool]  # those of `resolve`

POLICY_FILE = "policy.safetensors"
LONGEST_LIST = 300  # characters, of the members in a mixture's name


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
    flags: Flags = field(default_factory=dict)

    def __call__(self, seed: int | None) -> Agent:
        try:
            wanted = inspect.signature(self.make).parameters
            agent = self.make(**{key: value for key, value in (("game", self.game), ("seed", seed)) if key in wanted})
        except Exception as error:
            raise AgentError(f"the factory {self.name} raised {type(error).__name__}: {error}") from error
        if not hasattr(agent, "act"):
            raise AgentError(f"the factory {self.name} must return an object with an act method, not {agent!r}")
        return cast(Agent, resolve(agent, self.game, seed, **self.flags))


def resolve(
    agent: AgentLike | Checkpoint,
    game: Game,
    seed: int | None,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
) -> Agent | Factory:
    """The agent that `agent` stands for, or the factory that makes it. A dict or a list stands for a mixture."""
    check_seed(seed)
    flags = {"deterministic": deterministic, "any_options": any_options, "trusted": trusted}
    for flag, value in flags.items():
        check_flag(flag, value)
    if isinstance(agent, Mapping | list | tuple) and not hasattr(agent, "act"):
        return _mix(*read_pool(agent), game, seed, flags)
    if isinstance(agent, Checkpoint):
        return _from_checkpoint("policy", agent, game, seed, flags)
    if isinstance(agent, str) and (found := registry.find(registry.announce_successor(agent), game)):
        return found[0].make(registry.Request(game, seed, deterministic, any_options, found[1]))
    if isinstance(agent, str) and names_code(agent):
        return _adopt(imports.find(agent, "agent"), agent, game, seed, flags)
    if isinstance(agent, str | os.PathLike):
        return _from_file(agent, game, seed, flags)
    return _adopt(agent, name_of(agent), game, seed, flags)


def _from_file(given: files.PathLike, game: Game, seed: int | None, flags: Flags) -> Agent | Factory:
    name, path = os.fspath(given), files.as_path(given)
    if isinstance(given, str) and len(path.parts) <= 1 and not path.suffix and not (given and path.exists()):
        raise unknown("agent", given, [*registry.choices(), "a checkpoint's path", "module:factory"])
    if re.search(r"\.py(:\w+)?$", path.name):
        raise TrickgymError(f"{name} is a Python file; name an agent in it as module:name, from its folder")
    if file_kind(path) == "zip":
        danger = f"{path} is a Stable-Baselines3 model, and loading one runs any code in it"
        imports.require_trust(flags["trusted"], danger)
        return _adopt(_needing_torch("sb3.models:load_zip")(path), name, game, seed, flags)
    if file_kind(path) == "onnx":
        runner = OnnxRunner(name, files.read_bytes(name, "ONNX file", LARGEST_FILE))
        return PolicyAgent(runner, game, seed, flags["deterministic"], flags["any_options"])
    file = _policy_file(path)
    tensors, metadata = read_tensors(file, "checkpoint", LARGEST_FILE)
    if metadata.get("format") != MIXTURE:
        return _from_checkpoint(name, Checkpoint.from_parts(tensors, metadata, file), game, seed, flags)
    members, stored = [], read_members(tensors, metadata, file, game)
    for index, own in enumerate(stored):
        own_flags = flags | {"deterministic": own.deterministic}
        if isinstance(own.agent, Checkpoint):
            members.append(_from_checkpoint(f"member {index} of {name}", own.agent, game, 0, own_flags))
        else:
            members.append(cast(Agent, resolve(own.agent, game, 0, **own_flags)))
    return _mix(members, [own.weight for own in stored], game, seed, flags, name)


def _from_checkpoint(name: str, checkpoint: Checkpoint, game: Game, seed: int | None, flags: Flags) -> Agent:
    _check_trust(checkpoint, name, flags["trusted"])
    is_users = isinstance(checkpoint.shape, ModuleShape)
    runner = (_needing_torch("networks.agent:ModuleRunner") if is_users else BuiltInRunner)(name, checkpoint)
    return PolicyAgent(runner, game, seed, flags["deterministic"], flags["any_options"])


def _mix(agents: list[Any], weights: Any, game: Game, seed: int | None, flags: Flags, name: str = "") -> Mixture:
    """A mixture among the agents gives way to its own members, which comes to the same."""
    members: list[Any] = []
    shares: list[float] = []
    for agent, weight, own_seed in zip(agents, weights, seeds(seed, Stream.AGENTS, len(agents)), strict=True):
        found = resolve(agent, game, int(own_seed >> 32), **flags)
        members += found.members if isinstance(found, Mixture) else [found]
        shares += [*weight * found.weights] if isinstance(found, Mixture) else [weight]
    chances = np.array(shares) / sum(shares)
    parts = ", ".join(f"{name_of(member)} {chance:.3g}" for member, chance in zip(members, chances, strict=True))
    if len(parts) > LONGEST_LIST:  # a member may be named for an earlier mixture, so full names could double each time
        parts = f"{len(members)} members, {hashlib.sha256(parts.encode(errors='replace')).hexdigest()[:8]}"
    return Mixture(name or f"mixture({parts})", members, chances, game, seed)


def load_checkpoint(path: Path, trusted: bool) -> Checkpoint:
    """The checkpoint at `path`, or in that run's folder, if its network may be built."""
    checkpoint = Checkpoint.load(_policy_file(path))
    _check_trust(checkpoint, path, trusted)
    return checkpoint


def _policy_file(path: Path) -> Path:
    return path / POLICY_FILE if path.is_dir() else path


def _check_trust(checkpoint: Checkpoint, name: object, trusted: bool) -> None:
    if isinstance(shape := checkpoint.shape, ModuleShape):
        imports.require_trust(trusted, f"{name} names the network {shape.module}, and loading it imports that")


def expand_folder(agent: AgentLike) -> list[Any]:
    """The checkpoints in a folder of snapshots, oldest first. Any other agent, a run's folder too, stands alone."""
    is_path = isinstance(agent, os.PathLike) or (isinstance(agent, str) and not registry.find(agent))
    if is_path and not ((folder := files.as_path(cast(str, agent))) / POLICY_FILE).exists():
        return [*map(str, sorted(folder.glob("*.safetensors")))] or [agent]
    return [agent]


def _needing_torch(name: str) -> Any:
    """What only torch can run is in the training package, which is imported only when a file needs it."""
    return pkgutil.resolve_name(f"trickgym_training.{name}")


def _adopt(agent: Any, name: str, game: Game, seed: int | None, flags: Flags) -> Agent | Factory:
    if isinstance(agent, BatchAgent):
        for flag in ("deterministic", "any_options"):  # they hold for a policy that is already loaded too
            if flags[flag] and flag in vars(agent):
                setattr(agent := copy.copy(agent), flag, True)
        return agent.for_game(game, seed)
    if isinstance(agent, Mixture):
        return _mix(agent.members, agent.weights, game, seed, flags, agent.name)
    if hasattr(agent, "act") and not isinstance(agent, type):
        return agent
    if isinstance(agent, Factory):
        return Factory(name, agent.make, game, agent.flags | {flag: True for flag in flags if flags[flag]})
    if callable(agent):
        return Factory(name, agent, game, flags)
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
    """Make an agent from its name or its file.

    Cards, agents and evaluation draw on separate random streams, even from equal seeds. A shipped agent that is already
    loaded takes the network for the reward of each match that it joins.

    Args:
        agent: A built-in agent's name, such as `"champion"` or `"search:256"`, a checkpoint or its run's folder, an
            ONNX file, a saved mixture, a Stable-Baselines3 zip, or `"module:factory"`.
        game: The game that it is to play.
        seed: It decides the agent's random choices.
        deterministic: Whether a policy takes its likeliest move, and does not sample.
        any_options: Whether a policy may play under rule options that it was not trained with.
        trusted: Whether files that run code may be loaded. Those are Stable-Baselines3 zips, and checkpoints of a
            user's own network.
        **options: The game's rule options.
    """
    rules = find_game(game, **options)
    found = resolve(agent, rules, seed, deterministic=deterministic, any_options=any_options, trusted=trusted)
    return found(seed) if isinstance(found, Factory) else found


def mixture(
    members: Mapping[Any, float] | Sequence[Any],
    game: str | Game,
    seed: int | None = None,
    *,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
    **options: object,
) -> Mixture:
    """An agent whose seats each draw one of `members` for each game.

    `members` gives agents their weights, as a dict or as pairs, and the weights need not add up to 1. Each is loaded as
    `load_agent` would load it.
    """
    flags = {"deterministic": deterministic, "any_options": any_options, "trusted": trusted}
    return _mix(*read_pool(members), find_game(game, **options), seed, flags)
