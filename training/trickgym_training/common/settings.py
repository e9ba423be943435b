"""The settings that all algorithms share. Each algorithm's section of a config adds its own."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from trickgym.support.errors import int_if_whole, tidy

LARGEST_ROLLOUT = 2**22

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Tables = Annotated[int, Field(ge=1, le=2**17)]
Moves = Annotated[int, Field(ge=1, le=2**14)]
Minibatch = Annotated[int, Field(ge=16, le=2**20)]
Epochs = Annotated[int, Field(ge=1, le=100)]
Capacity = Annotated[int, Field(ge=16, le=2**30)]
Weight = Annotated[float, Field(ge=0, le=1_000)]


class Section(BaseModel):
    """A section of a config. It refuses unknown keys and values of another type."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _whole(cls, value: object, field: ValidationInfo) -> object:
        return int_if_whole(value) if cls.model_fields[str(field.field_name)].annotation in (int, int | None) else value


class Settings(Section):
    """A rollout is `rollout_steps` decisions at each of `tables`. The learning rate falls linearly over the run."""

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

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        if self.rollout > LARGEST_ROLLOUT:
            raise ValueError(f"tables × rollout_steps must be at most {LARGEST_ROLLOUT:,}")
        return self
