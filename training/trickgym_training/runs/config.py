"""All that decides a training run."""

import math
import os
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

import trickgym
from trickgym import TrickgymError
from trickgym.agents import registry as agents
from trickgym.agents.loading import AgentLike, names_code, tidy_agent
from trickgym.evaluation.exact.solvable import one_deal
from trickgym.networks.checkpoint import MOST_SETTINGS
from trickgym.support import files, imports
from trickgym.support.errors import known_keys, tidy
from trickgym_training.algorithms import registry
from trickgym_training.common.settings import Section, Settings, as_meant, dotted, inside, naming_faults
from trickgym_training.networks.registry import NetworkSettings

VERSION = 2  # of what a config means. It rises when a shipped config changes, and the defaults never do
DEFAULT_MINUTES = 10.0
MOST_STEPS = 10**15


def _as_text(path: object) -> object:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def listed(one_or_several: object) -> list[Any]:
    return list(one_or_several) if isinstance(one_or_several, list | tuple) else [one_or_several]


class Keys(Section):
    version: int = Field(default=VERSION, ge=1, le=VERSION)
    game: str
    algo: Annotated[str, BeforeValidator(registry.name_of)] = registry.DEFAULT
    options: dict[str, Any] = {}
    settings: list[dict[str, Any]] = Field(default=[], max_length=MOST_SETTINGS)
    start_from: Annotated[str | None, BeforeValidator(_as_text)] = None
    gentle: bool = True
    minutes: float | None = Field(default=None, gt=0, le=1e6)
    steps: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    seed: int = Field(default=0, ge=0, lt=2**63)
    threads: int = Field(default=2, ge=1, le=64)
    against: dict[str, Annotated[float, BeforeValidator(as_meant), Field(ge=0)]] = {}
    score_against: Annotated[list[str], BeforeValidator(listed)] = ["rule"]
    exploitability: bool = False
    checks: int = Field(default=20, ge=1, le=10_000)
    snapshots: int = Field(default=0, ge=0, le=10_000)
    network: NetworkSettings = NetworkSettings()
    protocol: Literal[1, 2] | None = None  # the version of the benchmark's protocol that its curves are stored under
    agent_versions: dict[str, Annotated[int, Field(ge=0)]] = {}  # what bare names meant when the run began

    @model_validator(mode="after")
    def _with_plain_names(self) -> Self:
        """The game, its options and built-in agents by their own names, however they were written."""

        def options(written: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
            own = [str(tidy(key)) for key in written]
            together = {key: value for key, value in shared.items() if tidy(key) not in own} | written
            game = trickgym.Game.as_written(self.game, {key: as_meant(value) for key, value in together.items()})
            return {key: game.options[key] for key in own}

        total = sum(self.against.values())  # weights that add up to more than 1 leave no tables for self-play
        against = {tidy_agent(name): own / total if total > 1 + 1e-9 else own for name, own in self.against.items()}
        if len(against) < len(self.against):
            raise TrickgymError("an agent is given twice in [against]")
        vars(self).update(
            game=trickgym.Game.as_written(self.game, {}).id,
            options=options(self.options, (self.settings or [{}])[0]),
            settings=[options(setting, self.options) for setting in self.settings],
            start_from=self.start_from and tidy_agent(self.start_from),
            against=against,
            score_against=list(dict.fromkeys(map(tidy_agent, self.score_against))),
            minutes=self.minutes or (None if self.steps else DEFAULT_MINUTES),
        )
        return self


class Config(registry.Sections, Keys):
    """All that decides a training run, as a pydantic model. Get one from `load_config`.

    Its fields are the keys of a config file, with a section for each algorithm. Those that pydantic counts as set are
    the ones that the user gave, and not those from a recipe.
    """

    _objects: Mapping[str, AgentLike] = PrivateAttr(default={})  # agents that were given as objects, by name

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name, (_, default) in registry.SECTIONS.items():
            if name != self.section and getattr(self, name) != default:
                raise TrickgymError(f"algo {self.algo} reads [{self.section}], so [{name}] would have no effect")
        if self.protocol == 2 and (self.start_from or any(self.against.values())):
            raise TrickgymError("the protocol trains from nothing, by pure self-play")
        if len({game.options["reward"] for game in self.games}) > 1:
            raise TrickgymError("all settings must have the same reward")
        if self.exploitability:
            one_deal(self.rules)
        if self.section != registry.USERS_SECTION:  # reading a config imports no code
            algorithm_settings(self)
        return self

    def flat(self, *, given: bool = False) -> dict[str, Any]:
        """Its plain values, or only those that the user gave, under keys such as "seed" and "ppo.entropy"."""
        values = self.model_dump(exclude=registry.SECTIONS.keys() - {self.section}, exclude_unset=given)
        tables = "network", self.section
        return {key: own for key, own in values.items() if key not in tables} | dotted(values, *tables)

    @property
    def given(self) -> set[str]:
        return set(self.flat(given=True))

    @property
    def chosen(self) -> list[str]:
        """The given keys that a run notes, because they decide how it fine-tunes and what a new recipe leaves alone."""
        return sorted(key for key in self.given if key.partition(".")[0] in (self.section, "against", "gentle"))

    @property
    def rules(self) -> trickgym.Game:
        """The `Game` that the run plays, or the first of them if it has several `settings`."""
        return self.games[0]

    @property
    def games(self) -> tuple[trickgym.Game, ...]:
        """The rules under each of the settings. One that is listed twice gets twice the tables."""
        return tuple(trickgym.game(self.game, **self.options | setting) for setting in self.settings or [{}])

    @property
    def section(self) -> str:
        """The name of the one that its algorithm reads."""
        return registry.section_of(self.algo)

    @property
    def may_have_standings(self) -> bool:
        return self.network.module == "suit" and self.rules.options["reward"] == "win"

    @property
    def code(self) -> list[str]:
        """What training would import."""
        own = [name for name in (self.algo, self.network.module) if imports.is_import(name)]
        return [*own, *filter(names_code, [*self.against, *self.score_against])]

    @property
    def bare_agents(self) -> list[str]:
        """The built-in agents that have several versions, and that it names with none or with a withdrawn one."""
        named = (name.partition(":")[0] for name in [self.start_from or "", *self.against, *self.score_against])
        bare = (name if agents.successor(name) == name else name.rpartition("-v")[0] for name in named)
        return [name for name in dict.fromkeys(bare) if agents.has_versions(name)]

    def pinned(self, agent: str) -> str:
        """An agent's name with the version that this run means by it."""
        name, colon, effort = agent.partition(":")
        return f"{name}-v{self.agent_versions[name]}{colon}{effort}" if name in self.agent_versions else agent

    def agent(self, name: str) -> AgentLike:
        """What one of its agents' names stands for."""
        if name.startswith("<") and name.endswith(">") and name not in self._objects:
            raise TrickgymError(f"{name} was given as an object, which a run cannot store; give it again")
        return self._objects[name] if name in self._objects else self.pinned(name)

    def without_objects(self) -> Self:
        """A copy without the agents that were given as objects."""
        copy = self.model_copy()
        copy._objects = {}
        return copy

    def stored(self) -> dict[str, Any]:
        """As plain values, without the other algorithms' sections."""
        return self.model_dump(exclude=registry.SECTIONS.keys() - {self.section}) | {"chosen": self.chosen}

    def progress(self, steps: int, seconds: float) -> float:
        """How far through the run that is, from 0 to 1."""
        return min(max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)), 1.0)


def validate(values: dict[str, Any], given: Collection[str]) -> Config:
    """A config from plain values, with every fault named. Only the keys that are `given` count as set."""
    files.check_nesting(values)
    kinds = {"network": NetworkSettings} | {name: registry.SECTIONS[name][0] for name in registry.BUILT_IN}
    tables = {name: values[name] for name in kinds if isinstance(values.get(name), Mapping)}
    tables = {name: known_keys(table, f"key in [{name}]", kinds[name].model_fields) for name, table in tables.items()}
    with naming_faults():
        config = Config.model_validate(values | tables)
    config.model_fields_set.intersection_update(key.partition(".")[0] for key in given)
    for name in tables:
        getattr(config, name).model_fields_set.intersection_update(inside(name, given))
    return config


def algorithm_settings(config: Config) -> Settings:
    """The section that the config's algorithm reads. A user's own algorithm is imported to check its section."""
    name, settings = config.section, getattr(config, config.section)
    if not isinstance(settings, Settings):
        kind = registry.settings_of(config.algo)
        with naming_faults("", name):
            settings = kind.model_validate(known_keys(settings, f"key in [{name}]", kind.model_fields))
    if len(config.settings) > settings.tables:
        raise TrickgymError(f"{name}.tables must have a table for each of the settings")
    return settings
