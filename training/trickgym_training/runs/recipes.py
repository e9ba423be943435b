"""Configs from TOML files, from keywords and from stored runs."""

import itertools
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import trickgym
from trickgym.agents.loading import AgentLike, name_of
from trickgym.core.registry import specs
from trickgym.support import files
from trickgym.support.errors import TrickgymError, tidy, unknown
from trickgym_training.algorithms import registry
from trickgym_training.common.settings import Section, Settings
from trickgym_training.networks import registry as networks
from trickgym_training.networks.registry import NetworkSettings
from trickgym_training.runs.config import Config
from trickgym_training.runs.validation import naming_faults, validate, with_tidy_keys

LARGEST_FILE = 2**20
DEFAULT_MINUTES = 10.0
MERGED = ("options", "network", *registry.SECTIONS)  # a change to one of these keeps its other keys
RUN_KEYWORDS = ("out", "overwrite", "resume", "device", "accelerate", "progress", "callback", "trusted")

Recipe = str | os.PathLike[str] | Config


def load_config(recipe: Recipe, **changes: Any) -> Config:
    """The config for a game's name, a TOML file or a config, with `changes` to its keys or its rule options.

    What is not given comes from the game's shipped recipe for the algorithm. Giving `minutes` or `steps` replaces both
    of the recipe's limits, a rule option holds for all its settings, and `"ppo.entropy"` names a key in a section.
    """
    changes = {key: value for key, value in changes.items() if value is not None}
    algo = registry.name_of(changes["algo"]) if "algo" in changes else None
    base = recipe if isinstance(recipe, Config) else _read(recipe, algo)
    for key in [key for key in changes if key.partition(".")[0] not in Config.model_fields]:
        _check_option(key, base.game)
        changes[f"options.{key}"] = changes.pop(key)
    objects = dict(base._objects)
    if "against" in changes:
        changes["against"] = _shares(changes["against"], objects)
    if judges := changes.get("score_against"):
        changes["score_against"] = [_name(own, objects) for own in _listed(judges)]
    if base.minutes is None and base.steps is None and not changes.keys() & {"minutes", "steps"}:
        changes["minutes"] = DEFAULT_MINUTES
    config = _with_changes(base, changes)
    config._objects = objects
    return config


def _listed(agents: Any) -> list[Any]:
    return list(agents) if isinstance(agents, list | tuple) else [agents]


def _shares(pool: Any, objects: dict[str, AgentLike]) -> dict[str, Any]:
    """From an agent, a list of them, or weights as a dict or as pairs."""
    pairs = pool.items() if isinstance(pool, Mapping) else _listed(pool)
    shares: dict[str, Any] = {}
    for agent, weight in (own if isinstance(own, tuple | list) and len(own) == 2 else (own, 1) for own in pairs):
        name = _name(agent, objects)
        shares[name] = shares[name] + weight if name in shares else weight
    return shares


def _name(agent: Any, objects: dict[str, AgentLike]) -> str:
    """An agent as a config names it. One that is an object is kept in `objects`."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    stem = " ".join([name_of(agent), (getattr(agent, "fingerprint", None) or "")[:8]]).strip()
    names = (f"<{stem} #{number}>" if number > 1 else f"<{stem}>" for number in itertools.count(1))
    return next(name for name in names if objects.setdefault(name, agent) is agent)


def _with_changes(base: Config, changes: Mapping[str, Any], are_given: bool = True) -> Config:
    values, given = _changed(base.stored(), changes), _changed(base.model_dump(exclude_unset=True), changes)
    if any(key.partition(".")[0] in (base.section, "against", "gentle") for key in changes):
        values["chosen"] = None
    config = validate(values)
    given = with_tidy_keys(given)
    before, section = getattr(base, config.section), getattr(config, config.section)
    if isinstance(section, Settings):
        ends = section.following_ends(before.model_dump(), _keys(given.get(config.section)))
        config = config.model_copy(update={config.section: section.model_copy(update=ends)})
    mark_given(config, given if are_given else base.model_dump(exclude_unset=True))
    return config


def _keys(section: object) -> set[str]:
    if isinstance(section, Section):
        return section.model_fields_set
    return {str(tidy(key)) for key in section} if isinstance(section, Mapping) else set()


def mark_given(config: Config, given: Mapping[str, Any]) -> None:
    """Leave only the keys of `given`, and of its sections, as those that the user has set."""
    config.model_fields_set.intersection_update(given)
    for name, section in config:
        if isinstance(section, Section):
            section.model_fields_set.intersection_update(_keys(given.get(name)))


def names_a_game(recipe: Recipe) -> bool:
    return isinstance(recipe, str) and not recipe.lower().endswith(".toml") and not files.as_path(recipe).is_file()


def _check_option(key: str, game: str) -> None:
    """Another game's option is left for the game itself to refuse."""
    if key in RUN_KEYWORDS:
        raise TrickgymError(f"{key} is a keyword of train, and has no meaning here")
    if not any(option.name == key for spec in specs().values() for option in spec.rules.OPTIONS):
        raise unknown("keyword", key, [*Config.model_fields, *RUN_KEYWORDS, *trickgym.game(game).options])


def _changed(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    values = values | ({"minutes": None, "steps": None} if changes.keys() & {"minutes", "steps"} else {})
    options = changes.get("options")
    for key in [
        *(options if isinstance(options, Mapping) else ()),
        *(key.partition(".")[2] for key in changes if key.startswith("options.")),
    ]:
        values["settings"] = _without(str(tidy(key)), values.get("settings", []))
    for key, value in sorted(changes.items(), key=lambda change: ("." in change[0], change[0] != "network.module")):
        if key == "network" and not isinstance(value, Mapping | NetworkSettings):
            value = {"module": value}
        if key == "network.module":
            key, value = "network", {"module": value}
        if key == "network" and isinstance(value, Mapping) and "module" in value:
            module = networks.name_of(value["module"])
            values[key] = values.get(key, {}) if values.get(key, {}).get("module", module) == module else {}
        merges = key in MERGED and isinstance(value, Mapping)
        values = _with_value(values, key.split("."), {**values.get(key, {}), **value} if merges else value)
    return values


def _with_value(table: object, path: list[str], value: object) -> Any:
    if not isinstance(table, Mapping):
        raise TrickgymError(f"cannot set the key {'.'.join(path)} of {table!r}, which is not a section")
    return {**table, path[0]: _with_value(table.get(path[0], {}), path[1:], value) if path[1:] else value}


def _without(option: str, settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not any(option in setting for setting in settings):
        return settings
    rest = [{key: value for key, value in setting.items() if key != option} for setting in settings]
    return [setting for place, setting in enumerate(rest) if any(rest) and setting not in rest[:place]]


def _read(recipe: str | os.PathLike[str], algo: str | None, within: tuple[Path, ...] = ()) -> Config:
    """A file builds on what it `extends`, or else on its game's recipe. `configs/NAME` finds a shipped one anywhere."""
    path, shipped = files.as_path(recipe), files.shipped("configs")
    if names_a_game(recipe):
        if (tuned := _recipe_file(recipe, algo)) is None:
            return validate({"game": recipe, "algo": algo or registry.DEFAULT})
        path = tuned
    elif path.parent == Path("configs") and not path.exists() and (shipped / path.name).exists():
        path = shipped / path.name
    written = _parse(path)
    with naming_faults(f"the config {path} is broken: "):
        values = with_tidy_keys(written, "extends")
        if "against" in values:
            values["against"] = _shares(values["against"], {})
        own_algo = registry.name_of(values["algo"]) if "algo" in values else algo
        if algo and registry.section_of(str(own_algo)) not in values:  # nothing in it is for its own algorithm
            values["algo"] = own_algo = algo
        if (extended := values.pop("extends", None)) is not None:
            base = _base(extended, path, own_algo, within)
        else:
            base = validate({key: values[key] for key in values.keys() & {"game"}})
            if (tuned := _recipe_file(base.game, own_algo)) and not tuned.samefile(path):
                base = _read(tuned, own_algo)
        if "algo" in values and registry.section_of(str(own_algo)) != base.section:
            base = base.model_copy(update={base.section: registry.SECTIONS[base.section][1]})
        is_recipe = bool(tuned := _recipe_file(base.game, own_algo)) and path.samefile(str(tuned))
        return _with_changes(base, values, are_given=not is_recipe)


def _recipe_file(game: object, algo: str | None) -> Path | None:
    ending = "" if algo in (None, registry.DEFAULT) else f"_{algo}"
    path = files.shipped("configs") / f"{trickgym.Game.as_written(game, {}).name}{ending}.toml"
    return path if ":" not in ending and path.exists() else None


def _base(name: object, path: Path, algo: str | None, within: tuple[Path, ...]) -> Config:
    """What the file at `path` extends. Another file is sought beside it first."""
    if not isinstance(name, str):
        raise TrickgymError(f"extends must be a game's name or a TOML file, not {name!r}")
    if path.resolve() in within or len(within) > files.DEEPEST_NESTING:
        raise TrickgymError("it extends itself, or too long a chain of files")
    beside = path.parent / files.as_path(name.strip())
    recipe = beside if beside.is_file() else str(tidy(name)) if names_a_game(name.strip()) else name.strip()
    return _read(recipe, algo, (*within, path.resolve()))


def _parse(path: Path) -> dict[str, Any]:
    text, too_deep = files.read_text(path, "config", LARGEST_FILE), f"is nested more than {files.DEEPEST_NESTING} deep"
    if files.DEEP_KEY.search(text):
        raise TrickgymError(f"the config {path} {too_deep}")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise TrickgymError(f"the config {path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise TrickgymError(f"the config {path} {too_deep}") from error
