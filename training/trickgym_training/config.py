"""A training recipe, from a TOML file or from keywords."""

import math
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

import trickgym
from trickgym.agents.network import DEEPEST, WIDEST, Shape
from trickgym.support import files
from trickgym.support.errors import TrickgymError, unknown

LARGEST_FILE = 2**20
LARGEST_ROLLOUT = 2**22
DEFAULT_MINUTES = 10.0

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Network(Section):
    suit_width: int = Field(default=64, ge=1, le=WIDEST)
    table_width: int = Field(default=128, ge=1, le=WIDEST)
    depth: int = Field(default=1, ge=1, le=DEEPEST)

    @property
    def shape(self) -> Shape:
        return Shape(**self.model_dump())


class PPO(Section):
    tables: int = Field(default=1024, ge=1, le=2**17)
    rollout_steps: int = Field(default=48, ge=16, le=2**14)
    minibatch: int = Field(default=2048, ge=16, le=2**20)
    epochs: int = Field(default=1, ge=1, le=100)
    learning_rate: Rate = 4e-3
    final_learning_rate: Share = 1e-4
    entropy: Share = 0.03
    final_entropy: Share = 0.005
    gae_lambda: Share = 0.8
    clip: Rate = 0.2

    def schedule(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy's weight, `progress` of the way through a run."""
        rate = self.learning_rate + progress * (self.final_learning_rate - self.learning_rate)
        return rate, self.entropy + progress * (self.final_entropy - self.entropy)


class Config(Section):
    """All that decides a run. It stops at `minutes` or at `steps`, whichever comes first."""

    version: Literal[1] = 1
    game: str
    algo: Literal["ppo", "sb3"] = "ppo"
    options: dict[str, Any] = {}
    minutes: float | None = Field(default=None, gt=0, le=1e6)
    steps: int | None = Field(default=None, ge=1, le=10**15)
    seed: int = Field(default=0, ge=0, lt=2**63)
    threads: int = Field(default=2, ge=1, le=64)
    against: dict[str, Share] = {}
    network: Network = Network()
    ppo: PPO = PPO()

    @property
    def rules(self) -> trickgym.Game:
        return trickgym.game(self.game, **self.options)

    def progress(self, steps: int, seconds: float) -> float:
        """How far through the run that is, from 0 to 1."""
        return min(max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)), 1.0)


def load_config(recipe: str | os.PathLike[str] | Config, **changes: Any) -> Config:
    """The config for a game's name, a TOML file or a config, with `changes` to its keys or its rule options.

    A game's name stands for its shipped recipe. Giving `minutes` or `steps` replaces both of the recipe's limits.
    """
    if isinstance(recipe, Config):
        values, source = recipe.model_dump(), "the config"
    else:
        path = _find(recipe, "_sb3" if changes.get("algo") == "sb3" else "")
        values, source = _read(path), f"the config {path}"
        _validate(values, f"{source} is broken: ")
    changes = {key: value for key, value in changes.items() if value is not None}
    if changes.keys() & {"minutes", "steps"}:
        values |= {"minutes": None, "steps": None}
    for key, value in changes.items():
        if key not in Config.model_fields:
            key, value = "options", {key: value}
        values[key] = {**values.get(key, {}), **value} if isinstance(value, Mapping) and key != "against" else value
    if values.get("minutes") is None and values.get("steps") is None:
        values["minutes"] = DEFAULT_MINUTES
    return _validate(values, "")


def _find(recipe: str | os.PathLike[str], ending: str) -> Path:
    path = files.as_path(recipe)
    if isinstance(recipe, str) and path.suffix.lower() != ".toml" and not path.is_file():
        return files.shipped("configs") / f"{trickgym.game(recipe).name}{ending}.toml"
    shipped = files.shipped("configs") / path.name
    return shipped if path.parent == Path("configs") and not path.exists() and shipped.exists() else path


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(files.read_text(path, "config", LARGEST_FILE))
    except tomllib.TOMLDecodeError as error:
        raise TrickgymError(f"the config {path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise TrickgymError(f"the config {path} is nested too deeply") from error


def _validate(values: dict[str, Any], prefix: str) -> Config:
    try:
        config = Config.model_validate(values)
        rules = config.rules
        if config.ppo.tables * config.ppo.rollout_steps > LARGEST_ROLLOUT:
            raise TrickgymError(f"ppo.tables × ppo.rollout_steps must be at most {LARGEST_ROLLOUT:,}")
        if sum(config.against.values()) > 1 + 1e-9:
            raise TrickgymError("the shares of tables in [against] must add up to 1 or less")
        if config.threads > min(config.ppo.tables, config.ppo.minibatch):
            raise TrickgymError("threads must be at most ppo.tables and ppo.minibatch")
    except ValidationError as error:
        raise TrickgymError(prefix + "; ".join(map(_describe, error.errors()))) from None
    except TrickgymError as error:
        raise TrickgymError(f"{prefix}{error}") from None
    return config.model_copy(update={"game": rules.id, "options": {key: rules.options[key] for key in config.options}})


def _describe(fault: Mapping[str, Any]) -> str:
    *sections, key = fault["loc"]
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"it has no {name}"
    if fault["type"] == "extra_forbidden":
        section: Any = Config.model_fields[sections[0]].annotation if sections else Config
        return str(unknown(f"key in [{sections[0]}]" if sections else "key", key, section.model_fields))
    allowed = "should be a table of keys" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{name} {allowed}, not {fault['input']!r}"
