"""From plain values to a config, with every fault named."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

import trickgym
from trickgym.agents.loading import tidy_agent
from trickgym.evaluation.exact.solvable import one_deal
from trickgym.support import files
from trickgym.support.errors import TrickgymError, known_keys, tidy
from trickgym_training.algorithms import registry
from trickgym_training.common.settings import Section, Settings, as_meant
from trickgym_training.runs.config import Config


def validate(values: Mapping[str, Any], prefix: str = "") -> Config:
    with naming_faults(prefix):
        config = _with_plain_names(Config.model_validate(with_tidy_keys(values)))
        _check_together(config)
    return config


def algorithm_settings(config: Config) -> Settings:
    """The section that the config's algorithm reads. A user's own algorithm is imported to check its section."""
    section = getattr(config, config.section)
    if isinstance(section, Settings):
        return section
    kind = registry.settings_of(config.algo)
    with naming_faults("", config.section):
        settings = kind.model_validate(known_keys(section, f"key in [{config.section}]", kind.model_fields))
        _check_threads(config, settings)
    return settings


@contextmanager
def naming_faults(prefix: str, *place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise TrickgymError(prefix + "; ".join(_describe(fault, place) for fault in error.errors())) from None
    except TrickgymError as error:
        raise TrickgymError(f"{prefix}{error}") from None


def with_tidy_keys(written: Mapping[str, Any], *more: str) -> dict[str, Any]:
    files.check_nesting(written)
    values = known_keys(written, "key", [*Config.model_fields, *more])
    for name, section in values.items():
        kind = Config.model_fields[name].annotation if name not in more else None
        if isinstance(section, Mapping) and isinstance(kind, type) and issubclass(kind, Section):
            values[name] = known_keys(section, f"key in [{name}]", kind.model_fields)
    return values


def _with_plain_names(config: Config) -> Config:
    """The game, its options and built-in agents by their own names, however they were written."""

    def options(written: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
        own = {str(tidy(key)) for key in written}
        together = {key: value for key, value in shared.items() if tidy(key) not in own} | written
        meant = {key: as_meant(value) for key, value in together.items()}
        checked = trickgym.Game.as_written(config.game, meant).options
        return {str(tidy(key)): checked[str(tidy(key))] for key in written}

    total = sum(config.against.values())  # weights that add up to more than 1 leave no tables for self-play
    against = {tidy_agent(name): own / total if total > 1 + 1e-9 else own for name, own in config.against.items()}
    if len(against) < len(config.against):
        raise TrickgymError("an agent is given twice in [against]")
    plain = {
        "game": trickgym.Game.as_written(config.game, {}).id,
        "options": options(config.options, (config.settings or [{}])[0]),
        "settings": [options(setting, config.options) for setting in config.settings],
        "start_from": config.start_from and tidy_agent(config.start_from),
        "score_against": list(dict.fromkeys(map(tidy_agent, config.score_against))),
    }
    tidied = config.model_copy(update=plain | {"against": against})
    tidied.model_fields_set.intersection_update(config.model_fields_set)
    return tidied


def _check_together(config: Config) -> None:
    for name, (_, default) in registry.SECTIONS.items():
        if name != config.section and getattr(config, name) != default:
            raise TrickgymError(f"algo {config.algo} reads [{config.section}], so [{name}] would have no effect")
    if len({game.options["reward"] for game in config.games}) > 1:
        raise TrickgymError("all settings must have the same reward")
    if config.exploitability:
        one_deal(config.rules)
    if isinstance(section := getattr(config, config.section), Settings):
        _check_threads(config, section)


def _check_threads(config: Config, settings: Settings) -> None:
    if config.threads > min(settings.tables, settings.minibatch):
        raise TrickgymError(f"threads must be at most {config.section}.tables and {config.section}.minibatch")
    if len(config.settings) > settings.tables // config.threads:
        raise TrickgymError(f"{config.section}.tables must give each thread a table for each of the settings")


def _describe(fault: Mapping[str, Any], place: tuple[str, ...]) -> str:
    name = ".".join(map(str, (*place, *fault["loc"])))
    if fault["type"] == "missing":
        return f"it has no {name}"
    if fault["type"] == "value_error":
        return f"{name}: {fault['ctx']['error']}"
    allowed = "should be a table of keys" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{name} {allowed}, not {reprlib.repr(fault['input'])}"
