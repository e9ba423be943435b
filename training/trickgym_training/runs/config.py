"""All that decides a training run."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

import trickgym
from trickgym.networks.checkpoint import MOST_SETTINGS
from trickgym.networks.graph import DEEPEST, WIDEST, Shape

MOST_STEPS = 10**15
FINE_TUNING_RATE = 0.1  # of the learning rate, for weights that are already trained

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
    minibatch: int = Field(default=4096, ge=16, le=2**20)
    epochs: int = Field(default=1, ge=1, le=100)
    learning_rate: Rate = 0.012
    final_learning_rate: Share = 1e-4
    entropy: Share = 0.03
    final_entropy: Share = 0.002
    call_entropy: float = Field(default=1.0, ge=0, le=1_000)
    gae_lambda: Share = 0.8
    clip: Rate = 0.2
    thinning: float = Field(default=2.0, ge=0, le=100)

    def rate(self, progress: float) -> float:
        return self.learning_rate + progress * (self.final_learning_rate - self.learning_rate)


class Config(Section):
    """All that decides a run. It stops at `minutes` or at `steps`, whichever comes first."""

    version: Literal[1] = 1
    game: str
    algo: Literal["ppo", "sb3"] = "ppo"
    options: dict[str, Any] = {}
    settings: list[dict[str, Any]] = Field(default=[], max_length=MOST_SETTINGS)
    start_from: str | None = None
    minutes: float | None = Field(default=None, gt=0, le=1e6)
    steps: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    seed: int = Field(default=0, ge=0, lt=2**63)
    threads: int = Field(default=2, ge=1, le=64)
    against: dict[str, Share] = {}
    network: Network = Network()
    ppo: PPO = PPO()

    @property
    def rules(self) -> trickgym.Game:
        return self.games[0]

    @property
    def games(self) -> tuple[trickgym.Game, ...]:
        """The rules under each of the settings. One that is listed twice gets twice the tables."""
        return tuple(trickgym.game(self.game, **self.options | setting) for setting in self.settings or [{}])

    def progress(self, steps: int, seconds: float) -> float:
        """How far through the run that is, from 0 to 1."""
        return min(max(steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)), 1.0)

    def schedule(self, progress: float) -> tuple[float, float]:
        """The policy's learning rate and the entropy's weight.

        Fine-tuning is gentler, and waits for the new value head, which no checkpoint holds.
        """
        ppo = self.ppo
        if self.start_from:
            return ppo.rate(progress) * FINE_TUNING_RATE * min(10 * progress, 1), ppo.final_entropy
        return ppo.rate(progress), ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
