"""The settings that all algorithms share. Each algorithm's section of a config adds its own."""

import inspect
import reprlib
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from trickgym.support.errors import TrickgymError, int_if_whole, tidy

LARGEST_ROLLOUT = 2**22

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Tables = Annotated[int, Field(ge=1, le=2**17)]
Moves = Annotated[int, Field(ge=1, le=2**14)]
Minibatch = Annotated[int, Field(ge=16, le=2**20)]
Epochs = Annotated[int, Field(ge=1, le=100)]
Capacity = Annotated[int, Field(ge=16, le=2**30)]
Thinning = Annotated[float, Field(ge=0, le=100)]
Weight = Annotated[float, Field(ge=0, le=1_000)]


def as_meant(value: Any) -> Any:
    """A number or a flag that was written in quotes, or a whole number that was written as 4.0."""
    if isinstance(value, str) and len(value.split()) == 1:
        with suppress(ValueError, RecursionError):
            if isinstance(meant := tomllib.loads(f"value = {value.strip().lower()}")["value"], int | float):
                value = meant
    return int_if_whole(value)


def dotted(values: Mapping[str, Any], *tables: str) -> dict[str, Any]:
    """What those tables hold, under keys such as "ppo.entropy"."""
    return {f"{table}.{key}": value for table in tables for key, value in values.get(table, {}).items()}


def inside(table: str, keys: Iterable[str]) -> set[str]:
    """Those of the dotted keys that are in that table, by their names there."""
    return {key.split(".")[1].strip().lower() for key in keys if key.startswith(f"{table}.")}


@contextmanager
def naming_faults(prefix: str = "", *place: str) -> Iterator[None]:
    """Pydantic's errors in plain words, each with its key."""
    try:
        yield
    except ValidationError as error:
        raise TrickgymError(prefix + "; ".join(_describe(fault, place) for fault in error.errors())) from None
    except TrickgymError as error:
        raise TrickgymError(f"{prefix}{error}") from None


def _describe(fault: Mapping[str, Any], place: tuple[str, ...]) -> str:
    name = ".".join(map(str, (*place, *fault["loc"])))
    if fault["type"] == "missing":
        return f"it has no {name}"
    if fault["type"] == "too_long":
        return f"{name} should have at most {fault['ctx']['max_length']} items, not {len(fault['input'])}"
    if fault["type"] == "value_error":
        return f"{name}: {fault['ctx']['error']}".removeprefix(": ")
    allowed = "should be a table of keys" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{name} {allowed}, not {reprlib.repr(fault['input'])}"


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


class Section(BaseModel):
    """A section of a config. It refuses unknown keys and values of another type."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="wrap")
    @classmethod
    def _as_meant(cls, value: object, check: Callable[[object], object]) -> object:
        """A file can write no tuple, and TOML no None."""
        try:
            return check(value)
        except ValidationError as error:
            if any(fault["type"] == "tuple_type" for fault in error.errors()):
                return check(_as_tuples(value))
            return check(None if isinstance(value, str) and tidy(value) == "none" else as_meant(value))


class Settings(Section):
    """The keys that all algorithms share, as a pydantic model. Subclass it to give your own algorithm more.

    A key `final_NAME` ends a schedule that starts at `NAME`. Unless it is given, it keeps its proportion to that.

    Attributes:
        tables: The number of games that are played at once.
        rollout_steps: The decisions that one rollout makes at each table.
        minibatch: The decisions in one update.
        learning_rate: The rate at the start of the run, from which it falls linearly.
        final_learning_rate: The rate at the end.
        optimizer: "soap" or "adam".
    """

    tables: Tables = 1024
    rollout_steps: Moves = 16
    minibatch: Minibatch = 1024
    learning_rate: Rate = 0.003
    final_learning_rate: Share = 1e-4
    optimizer: Literal["soap", "adam"] = "soap"

    @field_validator("optimizer", mode="before")
    @classmethod
    def _tidy(cls, word: object) -> object:
        return tidy(word)

    @property
    def rollout(self) -> int:
        return self.tables * self.rollout_steps

    @classmethod
    def schedules(cls) -> list[str]:
        return [key for key in cls.model_fields if f"final_{key}" in cls.model_fields]

    def move_ends(self, before: Mapping[str, Any], given: Collection[str]) -> None:
        """Each schedule's end keeps the proportion to its start that it had `before`, unless it is `given`."""
        for start in self.schedules():
            now, first, last = getattr(self, start), before[start], before[f"final_{start}"]
            is_moved = all(type(own) in (int, float) for own in (now, first, last)) and first not in (0, now)
            if is_moved and f"final_{start}" not in given:
                end = last * now / first
                vars(self)[f"final_{start}"] = round(end) if type(getattr(self, f"final_{start}")) is int else end

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.rollout > LARGEST_ROLLOUT:
            raise ValueError(f"tables × rollout_steps must be at most {LARGEST_ROLLOUT:,}")
        defaults: dict[str, Any] = {}
        for start in self.schedules():  # a subclass may have moved only the start
            owner: Any = next(kind for kind in type(self).__mro__ if f"final_{start}" in inspect.get_annotations(kind))
            fields = type(self).model_fields | getattr(owner, "model_fields", {})
            defaults |= {key: fields[key].default for key in (start, f"final_{start}")}
        self.move_ends(defaults, self.model_fields_set)
        return self


class PolicyGradient(Settings):
    """The defaults are for a small game, which may need mixing: many small steps, and averaged weights."""

    tables: Tables = 512
    rollout_steps: Moves = 4
    minibatch: Minibatch = 2048
    learning_rate: Rate = 0.002
    final_learning_rate: Share = 0.0002
    momentum: float = Field(default=0.0, ge=0, lt=1)  # any would feed the circling
    epochs: Epochs = 1
    gae_lambda: Share = 0.8
    thinning: Thinning = 2.0
    averaging: Share = 0.2
    symmetric_critic: bool = False  # keeps the other hands from a critic that could see them
    belief_weight: Weight = 0.0  # of a loss for guessing the hidden cards
