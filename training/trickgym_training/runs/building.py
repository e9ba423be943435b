"""From a config to an algorithm that is ready to train. Whatever is wrong shows here, before anything is written."""

from typing import Any, Literal

from trickgym import TrickgymError
from trickgym.agents import registry as agents
from trickgym.agents.loading import AgentLike, load_checkpoint, resolve
from trickgym.agents.paths import file_kind
from trickgym.agents.policy import checkpoint_of
from trickgym.networks.checkpoint import Checkpoint
from trickgym.networks.graph import Shape
from trickgym.support import files, imports
from trickgym_training.algorithms import registry
from trickgym_training.algorithms.base import Algorithm, Setup, member
from trickgym_training.common.ranks import Ranks
from trickgym_training.common.settings import LARGEST_ROLLOUT, inside
from trickgym_training.learning.schedule import Schedule
from trickgym_training.networks.registry import NetworkSettings
from trickgym_training.rollouts.lineup import Opponents
from trickgym_training.runs.changes import changed
from trickgym_training.runs.config import MOST_STEPS, Config, algorithm_settings

MOST_KERNEL_THREADS = 4  # in one process, where they take turns at Python's lock between short kernels
GPU_TABLES = 65_536
FEWEST_ROLLOUTS = 500  # that a run of a fixed number of steps keeps, on a GPU


def starting_point(config: Config, trusted: bool) -> tuple[Config, Checkpoint | None]:
    """The last step in resolving a config: all that a new run settles for good, and the policy that it starts from."""
    settled: dict[str, Any] = {"agent_versions": current_versions(config)}
    if config.algo == "sb3" and config.rules.options["reward"] != "win":  # later deals would only add noise
        settled["options"] = {"max_deals": 1} | config.options
    start = _first_policy(config, trusted) if config.start_from else None
    config = changed(config, settled | {"network": _network_of(start, config) if start else {}}, by_user=False)
    if config.may_have_standings and config.network.standings is None:
        config = changed(config, {"network.standings": True}, by_user=False)
    return config, start


def current_versions(config: Config) -> dict[str, int]:
    """What its bare names of agents mean from now on: the version that it has noted, unless that is withdrawn."""
    found = {name: agents.find(config.pinned(name), config.rules) for name in config.bare_agents}
    return {name: own[0].version if own else config.agent_versions[name] for name, own in found.items()}


def _first_policy(config: Config, trusted: bool) -> Checkpoint:
    """It may be of other options. If the user names a module, that takes the weights, and nothing else is imported."""
    source = config.pinned(str(config.start_from))
    path, checkpoint = files.as_path(source), None
    if not agents.find(source) and path.exists() and file_kind(path) == "checkpoint":
        checkpoint = load_checkpoint(path, trusted or imports.is_import(config.network.module))
    checkpoint = checkpoint or checkpoint_of(resolve(source, config.rules, 0, any_options=True, trusted=trusted))
    if not checkpoint:
        raise TrickgymError(f"cannot start from {source}: it must be a champion, a run or a checkpoint")
    if checkpoint.settings[0].id != config.rules.id:
        raise TrickgymError(f"{source} was trained for {checkpoint.settings[0].id}, not {config.rules.id}")
    return checkpoint


def _network_of(start: Checkpoint, config: Config) -> dict[str, Any]:
    """The keys of that policy's network, unless the user names another module or other arguments."""
    own, given = dict(NetworkSettings.of(start.shape)), config.network.model_dump(exclude_unset=True)
    if given.get("module", own["module"]) != own["module"] or given.get("args"):
        return {}
    for key in given.keys() & set(Shape._fields) - {"standings"}:
        if given[key] != own[key]:
            source = config.pinned(str(config.start_from))
            raise TrickgymError(f"{source} does not have network.{key} = {given[key]}; leave that out to start from it")
    return own if config.network.standings is None else own | {"standings": config.network.standings}


def sized_for_a_gpu(config: Config) -> Config:
    """Many more tables, and larger minibatches, unless the user gave those. Replay buffers gain nothing by them."""
    name, settings = config.section, getattr(config, config.section)
    if name == registry.USERS_SECTION or "buffer" in dict(settings) or f"{name}.tables" in config.given:
        return config
    most = min(LARGEST_ROLLOUT, (config.steps or MOST_STEPS) // FEWEST_ROLLOUTS) // settings.rollout
    times = max(min(GPU_TABLES // settings.tables, most), 1)
    sizes = {f"{name}.tables": settings.tables * times, f"{name}.minibatch": settings.minibatch * max(times // 4, 1)}
    return changed(config, {key: size for key, size in sizes.items() if key not in config.given}, by_user=False)


def opponents(config: Config, purpose: Literal["train", "score"], trusted: bool) -> dict[str, AgentLike]:
    """Those that a run trains against must be able to play under all its settings."""
    names, games = (config.against, config.games) if purpose == "train" else (config.score_against, [config.rules])
    try:
        return {name: [resolve(config.agent(name), game, 0, trusted=trusted) for game in games].pop() for name in names}
    except TrickgymError as error:
        advice = ". Training takes no such flag, so fine-tune the policy for these options first"
        raise TrickgymError(f"cannot {purpose} against it: {error}{advice * ('any_options=' in str(error))}") from error


def build(
    config: Config, ranks: Ranks, against: Opponents, start: Checkpoint | None, is_resumed: bool = False
) -> tuple[Algorithm, Setup]:
    """This seeds torch's generator, so that a seed gives the same first weights, on every rank."""
    kind, schedule = registry.find(config.algo), _schedule(config)
    for key, fixed in member(kind, "fixed_settings").items():
        if key.lower() in inside(config.section, config.chosen) and getattr(schedule.settings, key) != fixed:
            raise TrickgymError(f"algo {config.algo} has no {key} but {fixed!r}; leave {config.section}.{key} out")
    source = (str(config.start_from), start) if start else None
    most = 1 if ranks.processes else MOST_KERNEL_THREADS if config.network.module == "suit" else config.threads
    threads = min(config.threads, most)
    setup = Setup(config.games, schedule, config.network, against, source, config.seed, threads, ranks)
    setup.is_resumed = is_resumed
    ranks.seed_torch(config.seed)
    algorithm = kind(setup)
    if not hasattr(getattr(algorithm, "policy", None), "checkpoint"):
        raise TrickgymError(f"the algorithm {config.algo} must set self.policy to a network from setup.network()")
    return algorithm, setup


def _schedule(config: Config) -> Schedule:
    """Gentle fine-tuning learns slowly and explores little. It leaves alone the schedules that the user chose."""
    settings, given = algorithm_settings(config), inside(config.section, config.chosen)
    if not config.start_from or not config.gentle:
        return Schedule(settings, "full" if config.start_from else "new")
    gentle = [key for key in settings.schedules() if "gentle" in config.chosen or key.lower() not in given]
    ends = {key: getattr(settings, f"final_{key}") for key in gentle if key != "learning_rate"}
    explores = len(ends) < len(settings.schedules()) - 1
    return Schedule(settings.model_copy(update=ends), "gentle" if "learning_rate" in gentle else "full", explores)
