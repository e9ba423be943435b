"""From a config to an algorithm that is ready to train. Whatever is wrong shows here, before anything is written."""

from typing import Literal

from trickgym import TrickgymError
from trickgym.agents import registry as agents
from trickgym.agents.loading import AgentLike, load_checkpoint, resolve
from trickgym.agents.policy import checkpoint_of
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support import files, imports
from trickgym.support.errors import warn
from trickgym_training.algorithms import registry
from trickgym_training.algorithms.base import Algorithm, Setup
from trickgym_training.common.ranks import Ranks
from trickgym_training.common.tables import Opponents
from trickgym_training.networks.network import Network, check_rebuilding
from trickgym_training.networks.registry import NetworkSettings
from trickgym_training.runs.config import Config
from trickgym_training.runs.validation import algorithm_settings


def starting_point(config: Config, trusted: bool) -> tuple[Config, Checkpoint | None]:
    """The config with all that a new run settles for good, and the policy that `start_from` names."""
    newest = {name: agents.newest_version(name) for name in config.bare_agents}
    config = config.model_copy(
        update={"agent_versions": {k: config.agent_versions.get(k, v) for k, v in newest.items()}}
    )
    config, start = _with_first_policy(config, trusted) if config.start_from else (config, None)
    if config.network.module == "suit" and config.network.standings is None and config.rules.options["reward"] == "win":
        config = config.model_copy(update={"network": config.network.model_copy(update={"standings": True})})
    return config, start


def _with_first_policy(config: Config, trusted: bool) -> tuple[Config, Checkpoint]:
    """The policy may be of other options, and the config takes its network.

    A module that the config itself names stays, and takes the weights if they fit. Nothing else is imported then.
    """
    source, is_named = config.pinned(str(config.start_from)), imports.is_import(config.network.module)
    if not agents.find(source) and (path := files.as_path(source)).exists() and path.suffix not in (".zip", ".onnx"):
        checkpoint = load_checkpoint(path, trusted or is_named)
    elif found := checkpoint_of(resolve(source, config.rules, 0, any_options=True, trusted=trusted)):
        checkpoint = found
    else:
        raise TrickgymError(f"cannot start from {source}: it must be a champion, a run or a checkpoint")
    if checkpoint.settings[0].id != config.rules.id:
        raise TrickgymError(f"{source} was trained for {checkpoint.settings[0].id}, not {config.rules.id}")
    own = NetworkSettings.of(checkpoint.shape)
    adopts = config.network == NetworkSettings() or (own.module == config.network.module and not config.network.args)
    sizes = config.network.shape._replace(standings=False)
    if adopts and sizes not in (NetworkSettings().shape, own.shape._replace(standings=False)):
        warn(f"the run takes the network of {source}, which has other sizes than the config's; leave those out")
    if config.network.standings is not None:
        own = own.model_copy(update={"standings": config.network.standings})
    return config.model_copy(update={"network": own}) if adopts else config, checkpoint


def opponents(config: Config, purpose: Literal["train", "score"], trusted: bool) -> dict[str, AgentLike]:
    """Those that a run trains against must be able to play under all its settings."""
    names, games = (config.against, config.games) if purpose == "train" else (config.score_against, [config.rules])
    try:
        return {
            name: [resolve(config.pinned(name), game, 0, trusted=trusted) for game in games].pop() for name in names
        }
    except TrickgymError as error:
        advice = ". Training takes no such flag, so fine-tune the policy for these options first"
        raise TrickgymError(f"cannot {purpose} against it: {error}{advice * ('any_options=' in str(error))}") from error


def build(
    config: Config, ranks: Ranks, against: Opponents, start: Checkpoint | None, is_strict: bool = False
) -> tuple[Algorithm, Setup]:
    """This seeds torch's generator, so that a seed gives the same first weights, on every rank."""
    kind, settings = registry.find(config.algo), algorithm_settings(config)
    for key in getattr(kind, "unused_settings", ()):
        if getattr(settings, key) != type(settings).model_fields[key].default:
            message = f"algo {config.algo} has no {key}; leave {config.section}.{key} out"
            if is_strict:
                raise TrickgymError(message)
            warn(message)  # it is from a file, which an earlier release ran
    source = (str(config.start_from), start) if start else None
    setup = Setup(
        config.games,
        settings,
        config.network,
        against,
        source,
        bool(config.start_from),
        config.gentle,
        config.seed,
        config.threads,
        ranks,
    )
    ranks.seed_torch(config.seed)
    algorithm = kind(setup)
    if not hasattr(getattr(algorithm, "policy", None), "checkpoint"):
        raise TrickgymError(f"the algorithm {config.algo} must set self.policy to a network from setup.network()")
    if isinstance(algorithm.policy, Network) and not algorithm.policy.is_built_in:
        check_rebuilding(algorithm.policy)
    return algorithm, setup
