"""All that decides a training run."""

import math
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

import trickgym
from trickgym.agents import registry as agents
from trickgym.agents.loading import AgentLike, names_code
from trickgym.networks.checkpoint import MOST_SETTINGS
from trickgym.support import imports
from trickgym_training.algorithms import registry
from trickgym_training.common.settings import Section, as_meant
from trickgym_training.networks.registry import NetworkSettings

MOST_STEPS = 10**15


class Keys(Section):
    version: Literal[1] = 1
    game: str
    algo: str = registry.DEFAULT
    options: dict[str, Any] = {}
    settings: list[dict[str, Any]] = Field(default=[], max_length=MOST_SETTINGS)
    start_from: str | None = None
    gentle: bool = True
    minutes: float | None = Field(default=None, gt=0, le=1e6)
    steps: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    seed: int = Field(default=0, ge=0, lt=2**63)
    threads: int = Field(default=2, ge=1, le=64)
    against: dict[str, Annotated[float, BeforeValidator(as_meant), Field(ge=0)]] = {}
    score_against: list[str] = ["rule"]
    exploitability: bool = False
    checks: int = Field(default=20, ge=1, le=10_000)
    snapshots: int = Field(default=0, ge=0, le=10_000)
    network: NetworkSettings = NetworkSettings()
    protocol: Literal[1, 2] | None = None  # the version of the benchmark's protocol that its curves are stored under
    agent_versions: dict[str, Annotated[int, Field(ge=0)]] = {}  # what bare names meant when the run began
    chosen: list[str] | None = None  # which of the keys that a recipe tunes its user gave, when the run began

    @field_validator("algo", mode="before")
    @classmethod
    def _name_algorithm(cls, given: object) -> str:
        return registry.name_of(given)

    @field_validator("start_from", mode="before")
    @classmethod
    def _path_as_text(cls, given: object) -> object:
        return os.fspath(given) if isinstance(given, os.PathLike) else given

    @field_validator("score_against", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return list(given) if isinstance(given, list | tuple) else [given]

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        if self.protocol == 2 and (self.start_from or any(self.against.values())):
            raise ValueError("the protocol trains from nothing, by pure self-play")
        return self


class Config(registry.Sections, Keys):
    """All that decides a training run, as a pydantic model. Get one from `load_config`.

    Its fields are the keys of a config file, with a section for each algorithm. Those that pydantic counts as set are
    the ones that the user gave, and not those from a recipe.
    """

    _objects: Mapping[str, AgentLike] = PrivateAttr(
        default={}
    )  # agents that were given as objects, by their names here

    @property
    def given(self) -> list[str]:
        """The keys that a recipe tunes and that the user gave, such as "against" and "ppo.entropy"."""
        section = getattr(self, self.section)
        keys = section.model_fields_set if isinstance(section, Section) else section
        own = self.model_fields_set & {"against", "gentle"}
        return sorted([*own, *(f"{self.section}.{str(key).strip().lower()}" for key in keys)])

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
    def code(self) -> list[str]:
        """What training would import."""
        own = [name for name in (self.algo, self.network.module) if imports.is_import(name)]
        return [*own, *filter(names_code, [*self.against, *self.score_against])]

    @property
    def bare_agents(self) -> list[str]:
        """The built-in agents that have several versions, and that it names with none."""
        named = (name.partition(":")[0] for name in [self.start_from or "", *self.against, *self.score_against])
        return [name for name in dict.fromkeys(named) if name in agents.names() and agents.newest_version(name)]

    def pinned(self, agent: str) -> str:
        """An agent's name with the version that this run means by it."""
        name, colon, effort = agent.partition(":")
        return f"{name}-v{self.agent_versions[name]}{colon}{effort}" if name in self.agent_versions else agent

    def agent(self, name: str) -> AgentLike:
        """What one of its agents' names stands for."""
        if name.startswith("<") and name.endswith(">") and name not in self._objects:
            raise trickgym.TrickgymError(f"{name} was given as an object, which a run cannot store; give it again")
        return self._objects[name] if name in self._objects else self.pinned(name)

    def stored(self) -> dict[str, Any]:
        """As plain values, without the other algorithms' sections."""
        return self.model_dump(exclude=registry.SECTIONS.keys() - {self.section})

    def progress(self, steps: int, seconds: float) -> float:
        """How far through the run that is, from 0 to 1."""
        return min(max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)), 1.0)
