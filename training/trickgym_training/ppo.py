"""Masked PPO by self-play. Each thread has its own tables and a share of every minibatch."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from trickgym.agents.checkpoint import Checkpoint
from trickgym.agents.loading import AgentLike
from trickgym.engine.rng import Stream, generator, seeds
from trickgym.support.errors import TrickgymError
from trickgym.support.threads import in_parts
from trickgym_training.config import Config
from trickgym_training.network import ActorCritic
from trickgym_training.rollout import Collector, Decisions

T = TypeVar("T")

VALUE_WEIGHT = 0.5
LARGEST_GRADIENT = 1.0
ILLEGAL_LOGIT = -1e4
FIGURES = ("loss/policy", "loss/value", "policy/entropy", "policy/kl", "policy/clipped")


def ppo_loss(model: ActorCritic, batch: Decisions, clip: float, entropy_weight: float) -> tuple[Tensor, Tensor]:
    """The loss, and the `FIGURES` to log."""
    logits, values = model(batch.features)
    log_chances = torch.where(batch.masks, logits, ILLEGAL_LOGIT).log_softmax(-1)
    # Very negative exponents take a slow path in exp(), and their results are nothing anyway.
    entropy = -(log_chances.clamp(min=-30).exp() * log_chances).sum(-1).mean()
    log_ratio = log_chances.gather(1, batch.actions[:, None])[:, 0] - batch.log_chances
    ratio = log_ratio.exp()
    policy_loss = -torch.minimum(ratio * batch.advantages, ratio.clamp(1 - clip, 1 + clip) * batch.advantages).mean()
    value_loss = (values - batch.returns).square().mean()
    with torch.no_grad():
        kl, clipped = (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
        figures = torch.stack([policy_loss, value_loss, entropy, kl, clipped])
    return policy_loss + VALUE_WEIGHT * value_loss - entropy_weight * entropy, figures


class Learner:
    """The model, its optimiser and its tables."""

    def __init__(self, config: Config, against: Sequence[tuple[AgentLike, float]] | None = None) -> None:
        against = list(config.against.items()) if against is None else against
        self.config, self.game, ppo = config, config.rules, config.ppo
        model_seed, *table_seeds = seeds(config.seed, Stream.TRAINING, 1 + config.threads).tolist()
        self.model = ActorCritic(self.game, config.network.shape, torch.Generator().manual_seed(model_seed))
        self.optimiser = torch.optim.Adam([self.model.flat], betas=(0.9, 0.99), eps=1e-6, fused=True)
        tables = ppo.tables // config.threads
        self.collectors = [Collector(self.game, tables, ppo.rollout_steps, seed, against) for seed in table_seeds]
        self.rng = generator(config.seed, Stream.TRAINING)
        self.steps = 0

    def checkpoint(self) -> Checkpoint:
        training = {"config": self.config.model_dump(), "steps": self.steps}
        return Checkpoint((self.game,), self.config.network.shape, self.model.policy_weights(), training)

    def save_extras(self, folder: Path) -> None:
        """This learner's checkpoint is all that it leaves."""

    def warm_up(self) -> None:
        self.model.warm_up()

    def improve(self, progress: float) -> dict[str, float]:
        """One rollout and its updates, `progress` of the way through the schedules. Returns figures to log."""
        ppo = self.config.ppo
        self.optimiser.param_groups[0]["lr"], entropy_weight = ppo.schedule(progress)
        rollouts = self._on_each_thread(lambda thread: self.collectors[thread].collect(self.model, ppo.gae_lambda))
        self.steps += sum(len(decisions.actions) for decisions, _ in rollouts)

        advantages = torch.cat([decisions.advantages[rows] for decisions, rows in rollouts])
        for decisions, _ in rollouts:
            decisions.advantages.sub_(advantages.mean()).div_(advantages.std() + 1e-8)
        minibatches = max(round(len(advantages) / ppo.minibatch), 1)
        figures = []
        for _ in range(ppo.epochs):
            shares = [np.array_split(self.rng.permutation(rows), minibatches) for _, rows in rollouts]
            for rows in zip(*shares, strict=True):
                figures.append(self._update([decisions for decisions, _ in rollouts], rows, entropy_weight))
        return dict(zip(FIGURES, torch.stack(figures).mean(0).tolist(), strict=True))

    def _update(self, rollouts: list[Decisions], rows: tuple[np.ndarray, ...], entropy_weight: float) -> Tensor:
        def gradient_of(thread: int) -> tuple[Tensor, Tensor]:
            batch = rollouts[thread].take(torch.from_numpy(rows[thread]))
            with torch.enable_grad():
                loss, figures = ppo_loss(self.model, batch, self.config.ppo.clip, entropy_weight)
                return torch.autograd.grad(loss / len(rollouts), self.model.flat)[0], figures

        (gradient, figures), *others = self._on_each_thread(gradient_of)
        for more, _ in others:
            gradient += more
        size = gradient.norm().item()
        if not math.isfinite(size):
            raise TrickgymError(f"the loss is not a number after {self.steps:,} steps; try a lower ppo.learning_rate")
        self.model.flat.grad = gradient * (LARGEST_GRADIENT / size) if size > LARGEST_GRADIENT else gradient
        self.optimiser.step()
        return figures

    def _on_each_thread(self, work: Callable[[int], T]) -> list[T]:
        """Whole networks side by side use the cores far better than torch's threads do within small layers."""
        results: dict[int, T] = {}

        def run(part: slice) -> None:
            if torch.get_num_threads() != 1:
                torch.set_num_threads(1)
            results[part.start] = work(part.start)

        in_parts(run, self.config.threads, self.config.threads)
        return [results[thread] for thread in range(self.config.threads)]
