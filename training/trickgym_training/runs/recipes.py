"""Configs from TOML files, from keywords and from stored runs."""

import os
import reprlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import trickgym
from trickgym.networks.checkpoint import Checkpoint
from trickgym.agents.loading import names_code, resolve, tidy_agent
from trickgym.networks.graph import Shape
from trickgym.agents.policy import PolicyAgent
from trickgym.support import files
from trickgym.support.errors import TrickgymError, known_keys, tidy
from trickgym_training.runs.config import PPO, Config, Network

LARGEST_FILE = 2**20
LARGEST_ROLLOUT = 2**22
DEFAULT_MINUTES = 10.0
FREE_ON_RESUMING = ("minutes", "steps", "threads")

Recipe = str | os.PathLike[str] | Config


def load_config(recipe: Recipe, **changes: Any) -> Config:
    """The config for a game's name, a TOML file or a config, with `changes` to its keys or its rule options.

    A game's name stands for its shipped recipe. Giving `minutes` or `steps` replaces both of the recipe's limits,
    and a rule option holds for all its settings.
    """
    if isinstance(recipe, Config):
        values = recipe.model_dump()
    else:
        values = _read(recipe, "_sb3" if changes.get("algo") == "sb3" else "").model_dump()
    changes = {key: value for key, value in changes.items() if value is not None}
    if changes.keys() & {"minutes", "steps"}:
        values |= {"minutes": None, "steps": None}
    for key, value in changes.items():
        if key not in Config.model_fields:
            values["settings"] = _without(key, values["settings"])
            key, value = "options", {key: value}
        merges = key in ("options", "network", "ppo") and isinstance(value, Mapping)
        values[key] = {**values[key], **value} if merges else value
    if values.get("minutes") is None and values.get("steps") is None:
        values["minutes"] = DEFAULT_MINUTES
    return _validate(values, "")


def read_config(stored: dict[str, Any]) -> Config:
    """The config that a run has stored."""
    return _validate(stored, "its config is broken: ")


def resumed_config(stored: Config, recipe: Recipe, changes: dict[str, Any]) -> Config:
    """The config to carry on with. A game's name, or nothing, stands for the stored config."""
    if _names_a_game(recipe):
        if (code := list(filter(names_code, stored.against))) and not changes.get("against"):
            raise TrickgymError(f"resuming would import {code[0]}; name it again, with --against or the run's config")
        recipe, changes = stored, changes | {"game": recipe or None}
    wanted = load_config(recipe, **changes)
    if stored.start_from:
        wanted = wanted.model_copy(update={"network": stored.network})
    differences = [
        f"{key} was {getattr(stored, key)!r}, and is now {getattr(wanted, key)!r}"
        for key in Config.model_fields
        if key not in FREE_ON_RESUMING and getattr(stored, key) != getattr(wanted, key)
    ]
    if differences:
        raise TrickgymError(f"a resumed run may change only {', '.join(FREE_ON_RESUMING)}; {'; '.join(differences)}")
    return wanted


def starting_checkpoint(config: Config) -> Checkpoint:
    """The policy that `start_from` names. It may have been trained under other options."""
    agent = resolve(config.start_from or "", config.rules, 0, any_options=True)
    if not isinstance(agent, PolicyAgent) or not isinstance(agent.checkpoint.shape, Shape):
        raise TrickgymError(f"cannot start from {config.start_from}: it must be champion or a policy that train made")
    return agent.checkpoint


def with_starting_shape(config: Config) -> Config:
    if not config.start_from:
        return config
    return config.model_copy(update={"network": Network(**starting_checkpoint(config).shape._asdict())})


def _without(option: str, settings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not any(option in setting for setting in settings):
        return settings
    rest = [{key: value for key, value in setting.items() if key != option} for setting in settings]
    return [setting for place, setting in enumerate(rest) if any(rest) and setting not in rest[:place]]


def _names_a_game(recipe: Recipe) -> bool:
    return isinstance(recipe, str) and not recipe.lower().endswith(".toml") and not files.as_path(recipe).is_file()


def _read(recipe: str | os.PathLike[str], ending: str) -> Config:
    """A game with no shipped recipe gets the defaults. `configs/NAME` finds a shipped one from any folder."""
    path, shipped = files.as_path(recipe), files.shipped("configs")
    if _names_a_game(recipe):
        path = shipped / f"{trickgym.game(str(recipe)).name}{ending}.toml"
        if not path.exists():
            return Config(game=str(recipe))
    elif path.parent == Path("configs") and not path.exists() and (shipped / path.name).exists():
        path = shipped / path.name
    text = files.read_text(path, "config", LARGEST_FILE)
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise TrickgymError(f"the config {path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise TrickgymError(f"the config {path} is nested more than {files.DEEPEST_NESTING} deep") from error
    return _validate(values, f"the config {path} is broken: ")


def _validate(values: dict[str, Any], prefix: str) -> Config:
    try:
        files.check_nesting(values)
        config = _with_plain_names(Config.model_validate(_with_tidy_keys(values)))
        _check_together(config)
    except ValidationError as error:
        raise TrickgymError(prefix + "; ".join(map(_describe, error.errors()))) from None
    except TrickgymError as error:
        raise TrickgymError(f"{prefix}{error}") from None
    return config


def _with_tidy_keys(written: dict[str, Any]) -> dict[str, Any]:
    values = known_keys(written, "key", Config.model_fields)
    for name, section in (("network", Network), ("ppo", PPO)):
        if isinstance(values.get(name), Mapping):
            values[name] = known_keys(values[name], f"key in [{name}]", section.model_fields)
    return values | {"algo": tidy(values.get("algo", "ppo"))}


def _with_plain_names(config: Config) -> Config:
    """The game, its options and built-in agents by their own names, however they were written."""

    def options(written: dict[str, Any]) -> dict[str, Any]:
        checked = trickgym.Game.as_written(config.game, written).options
        return {key: checked[key] for key in map(str, map(tidy, written))}

    against = {tidy_agent(name): share for name, share in config.against.items()}
    if len(against) < len(config.against):
        raise TrickgymError("an agent is given twice in [against]")
    plain = {
        "game": trickgym.Game.as_written(config.game, {}).id,
        "options": options(config.options),
        "settings": list(map(options, config.settings)),
        "start_from": config.start_from and tidy_agent(config.start_from),
    }
    return config.model_copy(update=plain | {"against": against})


def _check_together(config: Config) -> None:
    ppo = config.ppo
    if ppo.tables * ppo.rollout_steps > LARGEST_ROLLOUT:
        raise TrickgymError(f"ppo.tables × ppo.rollout_steps must be at most {LARGEST_ROLLOUT:,}")
    if sum(config.against.values()) > 1 + 1e-9:
        raise TrickgymError("the shares of tables in [against] must add up to 1 or less")
    if len({game.options["reward"] for game in config.games}) > 1:
        raise TrickgymError("all settings must have the same reward")
    if config.settings and config.algo == "sb3":
        raise TrickgymError("algo sb3 trains one setting at a time; give options in place of settings")
    if config.threads > min(ppo.tables, ppo.minibatch):
        raise TrickgymError("threads must be at most ppo.tables and ppo.minibatch")
    if len(config.settings) > ppo.tables // config.threads:
        raise TrickgymError("ppo.tables must give each thread a table for each of the settings")


def _describe(fault: Mapping[str, Any]) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"it has no {name}"
    allowed = "should be a table of keys" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{name} {allowed}, not {reprlib.repr(fault['input'])}"
