"""Resolving a config, in one direction: the shipped recipe, then the user's files, then the keywords."""

import itertools
import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import trickgym
from trickgym.agents.loading import AgentLike, name_of
from trickgym.core.registry import specs
from trickgym.networks.graph import declared_inputs
from trickgym.support import files
from trickgym.support.errors import TrickgymError, known_keys, tidy, unknown, warn
from trickgym_training.algorithms import registry
from trickgym_training.common.settings import as_meant, dotted, naming_faults
from trickgym_training.runs.changes import changed
from trickgym_training.runs.config import VERSION, Config, listed, validate

LARGEST_FILE = 2**20
VERSIONS = Path(__file__).with_name("versions")  # N.json holds the shipped configs as version N has them
LARGEST_SMALL_PACK = 12
RUN_KEYWORDS = ("out", "overwrite", "resume", "device", "accelerate", "progress", "callback", "trusted")

Recipe = str | os.PathLike[str] | Config


def load_config(recipe: Recipe, **changes: Any) -> Config:
    """The config for a game's name, a TOML file or a config, with `changes` to its keys or its rule options.

    What is not given comes from the game's shipped recipe for the algorithm. Giving `minutes` or `steps` replaces both
    of the recipe's limits, a rule option holds for all its settings, and `"ppo.entropy"` names a key in a section.
    """
    changes = {key: value for key, value in changes.items() if value is not None}
    algo = registry.name_of(changes["algo"]) if "algo" in changes else None
    base = recipe if isinstance(recipe, Config) else read(recipe, algo, changes.get("version"))
    if as_meant(changes.get("version", base.version)) != base.version:
        raise TrickgymError(f"the config is of version {base.version}, which a keyword cannot change")
    changes, objects = {_key(key, base.game): value for key, value in changes.items()}, dict(base._objects)
    if "against" in changes:
        changes["against"] = _shares(changes["against"], objects)
    if judges := changes.get("score_against"):
        changes["score_against"] = [_name(own, objects) for own in listed(judges)]
    config = changed(base, changes)
    config._objects = objects
    return config


def names_a_game(recipe: Recipe) -> bool:
    return isinstance(recipe, str) and not recipe.lower().endswith(".toml") and not files.as_path(recipe).is_file()


def shipped_recipe(game: object, algo: str | None, version: object = None, searched: bool = False) -> Config:
    """The game's recipe, or else the defaults for its size: those of a `version`, or else the newest."""
    config = validate({"game": game, "algo": algo or registry.DEFAULT, "version": version or VERSION}, ["game"])
    if config.version > 1:
        config = changed(config, {"network": declared_network(config.rules)}, by_user=False)
    if name := _recipe_name(game, algo, version, searched):
        return changed(config, _shipped(name, version) | {"version": config.version}, by_user=False)
    return changed(config, {config.section: defaults_by_size(config.rules, config.algo, version)}, by_user=False)


def declared_network(game: trickgym.Game) -> dict[str, bool]:
    return declared_inputs(game) | {"relative_ranks": game.spec.relative_ranks}


def _size(game: trickgym.Game) -> str:
    return "large" if game.pack.bit_count() > LARGEST_SMALL_PACK else "small"


def defaults_by_size(game: trickgym.Game, algo: str, version: object = None) -> dict[str, Any]:
    """The settings in which a built-in algorithm differs from its class, in a game of this size."""
    return _shipped(f"{_size(game)}-game", version).get(algo, {})  # no game can have such a name


def defaults_taken(config: Config) -> str | None:
    """Which defaults a config of a built-in algorithm builds on, in words, or None if it has a recipe."""
    version = config.version if config.version < VERSION else None
    if config.section == registry.USERS_SECTION or _recipe_name(config.game, config.algo, version):
        return None
    size = _size(trickgym.game(config.game))
    return (
        f"defaults for a {size} game, configs/{size}-game.toml" if config.version > 1 else "defaults for a small game"
    )


def retunings(section: str, version: int, given: set[str]) -> Iterator[dict[str, tuple[Any, Any]]]:
    """Each shipped file's changes since that version, with both values. A new key counts if all its keys are given."""
    then, now = (json.loads((VERSIONS / f"{own}.json").read_bytes()) for own in (version, VERSION))
    for name in then.keys() & now.keys():
        old, new = (dotted(own[name], section, "network") for own in (then, now))
        keys = old | new if new.keys() <= given else old
        yield {key: (old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)}


def _recipe_name(game: object, algo: str | None, version: object, searched: bool = False) -> str | None:
    """Settings that were found by hand come before a search's winner, unless that is asked for, as by the protocol."""
    name, algo = trickgym.Game.as_written(game, {}).name, algo or registry.DEFAULT
    by_hand = [name] if algo == registry.DEFAULT else [f"{name}_{algo}_by_hand"] * (version != 1)
    names = [f"{name}_{algo}", *by_hand] if searched else [*by_hand, f"{name}_{algo}"]
    return next((own for own in names if _shipped(own, version)), None)


def _shipped(name: str, version: object) -> dict[str, Any]:
    """The values of `configs/NAME.toml`, if there is such a file."""
    if version is None:
        paths = {path.stem: path for path in files.shipped("configs").glob("*.toml")}
        return _parse(paths[name]) if name in paths else {}
    return json.loads((VERSIONS / f"{version}.json").read_bytes()).get(name, {})


def read(source: str | os.PathLike[str], algo: str | None, version: object, within: tuple[Path, ...] = ()) -> Config:
    """A game's recipe, or a file over what it `extends` or else over its game's recipe.

    `version` holds where no file states one. `within` has the files that extend this one.
    """
    version = _checked(version)
    if names_a_game(source):
        return shipped_recipe(source, algo, version)
    path, shipped = files.as_path(source), files.shipped("configs")
    if path.parent == Path("configs") and not path.exists() and (shipped / path.name).exists():
        path = shipped / path.name
    is_shipped = os.path.realpath(path.parent) == os.path.realpath(shipped)
    written = (_shipped(path.stem, version) if is_shipped and version else {}) or _parse(path)
    with naming_faults(f"the config {path} is broken: "):
        values = _keys_of_a_file(written, algo)
        algo, extended = values.get("algo"), values.pop("extends", None)
        searched = algo not in (None, registry.DEFAULT)  # GAME.toml and GAME_ALGO.toml each stand alone
        if is_shipped and extended is None and path.stem == _recipe_name(values["game"], algo, version, searched):
            return shipped_recipe(values["game"], algo, version, searched)
        version = _checked(values.get("version", version))
        if extended is None:
            base = shipped_recipe(values["game"], algo, version)
        else:
            base = read(_extended(extended, path, within), algo, version, (*within, path.resolve()))
        if algo and registry.section_of(algo) != base.section:  # the extended file's algorithm goes, with its section
            base = base.model_copy(update={base.section: registry.SECTIONS[base.section][1]})
        is_asked = values.pop("version", None) and not is_shipped  # a shipped file's version rises with each release
        config = changed(base, values | ({"version": base.version} if is_asked else {}))
    if version is None:
        name = _recipe_name(config.game, algo, None)
        under = extended or (f"recipe, configs/{name}.toml" if name else "defaults")
        warn(f"{path} states no version, so it builds on the newest {under}; add version = {VERSION} to keep it so")
    return config


def _keys_of_a_file(written: dict[str, Any], algo: str | None) -> dict[str, Any]:
    """The `algo` that a keyword asks for takes the place of the file's, unless the file has a section for its own."""
    files.check_nesting(written)
    values = known_keys(written, "key", [*Config.model_fields, "extends", "chosen"])
    values.pop("chosen", None)  # in a copy of a run's config; all that a file gives is chosen
    if not values.keys() & {"game", "extends"}:
        raise TrickgymError("it has no game")
    if "against" in values:
        values["against"] = _shares(values["against"], {})
    if "algo" in values:
        values["algo"] = registry.name_of(values["algo"])
    if algo and ("algo" not in values or registry.section_of(values["algo"]) not in values):
        values["algo"] = algo
    return values


def _checked(version: object) -> object:
    if version is not None and (isinstance(version := as_meant(version), bool) or version not in range(1, VERSION + 1)):
        raise TrickgymError(f"version should be {' or '.join(map(str, range(1, VERSION + 1)))}, not {version!r}")
    return version


def _extended(name: object, path: Path, within: tuple[Path, ...]) -> str | Path:
    """What the file at `path` extends. Another file is sought beside it first."""
    if not isinstance(name, str):
        raise TrickgymError(f"extends must be a game's name or a TOML file, not {name!r}")
    if path.resolve() in within or len(within) > files.DEEPEST_NESTING:
        raise TrickgymError("it extends itself, or too long a chain of files")
    beside = path.parent / files.as_path(name.strip())
    return beside if beside.is_file() else str(tidy(name)) if names_a_game(name.strip()) else name.strip()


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


def _key(keyword: str, game: str) -> str:
    """The key of a config that a keyword stands for. Another game's option is left for the game itself to refuse."""
    if keyword.partition(".")[0] in Config.model_fields:
        return keyword
    if keyword in RUN_KEYWORDS:
        raise TrickgymError(f"{keyword} is a keyword of train, and has no meaning here")
    if not any(option.name == keyword for spec in specs().values() for option in spec.rules.OPTIONS):
        raise unknown("keyword", keyword, [*Config.model_fields, *RUN_KEYWORDS, *trickgym.game(game).options])
    return f"options.{keyword}"


def _shares(pool: Any, objects: dict[str, AgentLike]) -> dict[str, Any]:
    """From an agent, a list of them, or weights as a dict or as pairs."""
    pairs = pool.items() if isinstance(pool, Mapping) else listed(pool)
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
