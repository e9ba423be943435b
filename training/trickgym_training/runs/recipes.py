"""Configs from TOML files, from keywords and from stored runs."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import trickgym
from trickgym.core.registry import specs
from trickgym.support import files
from trickgym.support.errors import TrickgymError, tidy, unknown
from trickgym.support.imports import require_trust
from trickgym_training.algorithms import registry
from trickgym_training.networks import registry as networks
from trickgym_training.networks.registry import NetworkSettings
from trickgym_training.runs.config import Config
from trickgym_training.runs.migration import with_earlier_recipe
from trickgym_training.runs.validation import naming_faults, validate, with_tidy_keys

LARGEST_FILE = 2**20
DEFAULT_MINUTES = 10.0
FREE_ON_RESUMING = ("minutes", "steps", "threads", "checks", "snapshots")
MERGED = ("options", "network", *registry.SECTIONS)  # a change to one of these keeps its other keys
RUN_KEYWORDS = ("out", "overwrite", "resume", "device", "progress", "callback", "trusted")

Recipe = str | os.PathLike[str] | Config


def load_config(recipe: Recipe, **changes: Any) -> Config:
    """The config for a game's name, a TOML file or a config, with `changes` to its keys or its rule options.

    A game's name stands for its shipped recipe for the algorithm. Giving `minutes` or `steps` replaces both of the
    recipe's limits, a rule option holds for all its settings, and `"ppo.entropy"` names a key in a section.
    """
    changes = {key: value for key, value in changes.items() if value is not None}
    algo = registry.name_of(changes["algo"]) if "algo" in changes else None
    values = (recipe if isinstance(recipe, Config) else _read(recipe, algo)).stored()
    for key in [key for key in changes if key.partition(".")[0] not in Config.model_fields]:
        _check_option(key, values["game"])
        changes[f"options.{key}"] = changes.pop(key)
    values = _changed(values, changes)
    if values.get("minutes") is None and values.get("steps") is None:
        values["minutes"] = DEFAULT_MINUTES
    return validate(values)


def read_config(stored: dict[str, Any]) -> Config:
    """The config that a run has stored. The first release noted no versions of agents, and had no standings."""
    config = validate(stored, "its config is broken: ")
    settled: dict[str, Any] = {"agent_versions": dict.fromkeys(config.bare_agents, 0) | config.agent_versions}
    if config.network.module == "suit" and config.rules.options["reward"] == "win" and not config.network.standings:
        settled["network"] = config.network.model_copy(update={"standings": False})
    return config.model_copy(update=settled)


def resumed_config(stored: Config, recipe: Recipe, changes: dict[str, Any], trusted: bool) -> Config:
    """The config to carry on with. A game's name, or nothing, stands for the stored config."""
    if names_a_game(recipe):
        named = load_config(stored.model_copy(update={"against": {}, "score_against": []}), **changes).code
        named = [name for name in named if name != stored.algo or changes.get("algo")]
        named = [name for name in named if name != stored.network.module or changes.get("network")]
        if not trusted and (code := [name for name in stored.code if name not in named]):
            raise TrickgymError(
                f"resuming would import {code[0]}; if you trust the run, pass trusted=True (--trust), or name it again"
            )
        recipe, changes = stored, changes | {"game": recipe or None}
    wanted = with_earlier_recipe(load_config(recipe, **changes), stored)
    if stored.start_from:
        if stored.network.module in stored.code and stored.network.module != wanted.network.module:
            require_trust(trusted, f"resuming would import {stored.network.module}")
        wanted = wanted.model_copy(update={"network": stored.network})
    if found := differences(stored, wanted, FREE_ON_RESUMING):
        raise TrickgymError(f"a resumed run may change only {', '.join(FREE_ON_RESUMING)}; {found}")
    return wanted


def differences(before: Config, now: Config, free: tuple[str, ...] = ()) -> str:
    return "; ".join(
        f"{key} was {getattr(before, key)!r}, and is now {getattr(now, key)!r}"
        for key in Config.model_fields
        if key not in free and getattr(before, key) != getattr(now, key)
    )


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
        values["settings"] = _without(str(tidy(key)), values["settings"])
    for key, value in sorted(changes.items(), key=lambda change: ("." in change[0], change[0] != "network.module")):
        if key == "network" and not isinstance(value, Mapping | NetworkSettings):
            value = {"module": value}
        if key == "network.module":
            key, value = "network", {"module": value}
        if key == "network" and isinstance(value, Mapping) and "module" in value:
            module = networks.name_of(value["module"])
            values[key] = values[key] if values[key]["module"] == module else {}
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
    """A game with no shipped recipe gets the defaults. `configs/NAME` finds a shipped one from any folder."""
    path, shipped = files.as_path(recipe), files.shipped("configs")
    if names_a_game(recipe):
        ending = "" if algo in (None, registry.DEFAULT) else f"_{algo}"
        path = shipped / f"{trickgym.Game.as_written(recipe, {}).name}{ending}.toml"
        if ":" in ending or not path.exists():
            return validate({"game": recipe})
    elif path.parent == Path("configs") and not path.exists() and (shipped / path.name).exists():
        path = shipped / path.name
    prefix, written = f"the config {path} is broken: ", _parse(path)
    with naming_faults(prefix):
        values = with_tidy_keys(written, "extends")
        if (base := values.pop("extends", None)) is not None:
            inherited = _base(base, path, values.get("algo", algo), within)
            is_other = registry.section_of(registry.name_of(values.get("algo", inherited.algo))) != inherited.section
            values = _changed(
                {key: own for key, own in inherited.stored().items() if not is_other or key != inherited.section},
                values,
            )
    return validate(values, prefix)


def _base(name: object, path: Path, algo: object, within: tuple[Path, ...]) -> Config:
    """What the file at `path` extends. Another file is sought beside it first."""
    if not isinstance(name, str):
        raise TrickgymError(f"extends must be a game's name or a TOML file, not {name!r}")
    if path.resolve() in within or len(within) > files.DEEPEST_NESTING:
        raise TrickgymError("it extends itself, or too long a chain of files")
    beside = path.parent / files.as_path(name.strip())
    recipe = beside if beside.is_file() else str(tidy(name)) if names_a_game(name.strip()) else name.strip()
    return _read(recipe, None if algo is None else registry.name_of(algo), (*within, path.resolve()))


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
