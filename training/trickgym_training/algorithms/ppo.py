"""Masked PPO by self-play. Each thread has its own tables and a share of every minibatch."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from trickgym.agents.loading import resolve
from trickgym.engine.cards import CARDS
from trickgym.engine.rng import Stream, generator, seeds
from trickgym.networks.checkpoint import Checkpoint, Weights
from trickgym.support.errors import TrickgymError
from trickgym.support.threads import in_parts
from trickgym_training.common.collector import Collector, Decisions, Opponents
from trickgym_training.common.ranks import Ranks
from trickgym_training.common.soap import Soap
from trickgym_training.networks.suit import ActorCritic
from trickgym_training.runs.config import PPO, Config

T = TypeVar("T")

VALUE_WEIGHT = 0.5
LARGEST_GRADIENT = 1.0
WARM_UP_UPDATES = 20
ILLEGAL_LOGIT = -1e4
FIGURES = ("loss/policy", "loss/value", "policy/entropy", "policy/kl", "policy/clipped")


def ppo_loss(
    model: ActorCritic, batch: Decisions, ppo: PPO, entropy_weight: float, spread: float
) -> tuple[Tensor, Tensor]:
    """The loss, and the `FIGURES`. The value's errors are scaled as the advantages were, by their `spread`."""
    logits, values = model(batch.features)
    log_probs = torch.where(batch.masks, logits, ILLEGAL_LOGIT).log_softmax(-1)
    # Very negative exponents take a slow path in exp(), and their results are nothing anyway.
    entropy = -(log_probs.clamp(min=-30).exp() * log_probs).sum(-1)
    log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
    ratio = log_ratio.exp()
    policy_loss = -torch.minimum(ratio * batch.advantages, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * batch.advantages)
    value_loss = (values - batch.returns).square()
    bonus = entropy_weight * torch.where(batch.masks[:, CARDS:].any(-1), ppo.call_entropy, 1.0) * entropy
    shares = batch.weights / batch.weights.sum()
    with torch.no_grad():
        clipped = ((ratio - 1).abs() > ppo.clip).float()
        figures = torch.stack([policy_loss, value_loss, entropy, ratio - 1 - log_ratio, clipped]) @ shares
    return (policy_loss + VALUE_WEIGHT / spread * value_loss - bonus) @ shares, figures


class Learner:
    """It starts from the policy `weights`, if any. `against` stands in for the config's opponents."""

    def __init__(
        self, config: Config, ranks: Ranks, weights: Weights | None = None, against: Opponents | None = None
    ) -> None:
        self.config, self.ranks, self.against = config, ranks, _opponents(config) if against is None else against
        self.model = ActorCritic(config.rules, config.network.shape, torch.Generator().manual_seed(config.seed))
        self.model.load_policy(weights or {})
        self.model.to(ranks.device)
        self.optimiser = Soap(self.model.plan.matrices(self.model.flat.detach()))

    def tensors(self) -> dict[str, Tensor]:
        return self.model.by_layer(self.model.flat, "weights") | self.optimiser.state

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            tuple(dict.fromkeys(self.config.games)), self.config.network.shape, self.model.policy_weights()
        )

    def extra_files(self) -> dict[str, bytes]:
        return {}

    def warm_up(self) -> None:
        self.model.warm_up()

    def begin_stage(self, seed: int) -> None:
        config, self.rng = self.config, generator(seed, Stream.TRAINING)
        self.collectors = [
            Collector(config, len(range(thread, config.ppo.tables, config.threads)), own, self.against)
            for thread, own in enumerate(seeds(seed, Stream.TRAINING, config.threads).tolist())
        ]

    def improve(self, progress: float) -> dict[str, float]:
        ppo = self.config.ppo
        rollouts = self._on_each_thread(lambda thread: self.collectors[thread].collect(self.model))
        minibatches = max(round(ppo.tables * ppo.rollout_steps / ppo.minibatch), 1)
        figures = []
        for _ in range(ppo.epochs):
            shares = [np.array_split(self.rng.permutation(np.flatnonzero(d.weights)), minibatches) for d in rollouts]
            figures += [self._update(rollouts, rows, progress) for rows in zip(*shares, strict=True)]
        return dict(zip(FIGURES, torch.stack(figures).mean(0).tolist(), strict=True))

    def _update(self, rollouts: list[Decisions], rows: tuple[np.ndarray, ...], progress: float) -> Tensor:
        config, model = self.config, self.model
        policy_rate, entropy_weight = config.schedule(progress)

        def gradient_of(thread: int) -> tuple[Tensor, Tensor]:
            batch = rollouts[thread].take(torch.from_numpy(rows[thread]), model.flat.device)
            with torch.enable_grad():
                loss, figures = ppo_loss(model, batch, config.ppo, entropy_weight, self.collectors[thread].spread)
                return torch.autograd.grad(loss / len(rollouts), model.flat)[0], figures

        (gradient, figures), *others = self._on_each_thread(gradient_of)
        for more, _ in others:
            gradient += more
        self.ranks.average(gradient)
        gradient *= LARGEST_GRADIENT / gradient.norm().clamp(min=LARGEST_GRADIENT)
        matrices, warmth = model.plan.matrices(gradient), min((self.optimiser.steps + 1) / WARM_UP_UPDATES, 1)

        def step(thread: int) -> None:
            for name in sorted(matrices, key=lambda name: matrices[name].numel())[thread :: config.threads]:
                rate = policy_rate if name in model.policy else config.ppo.rate(progress)
                self.optimiser.update(name, matrices[name], rate * warmth)

        self._on_each_thread(step)
        self.optimiser.count_step()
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


def _opponents(config: Config) -> Opponents:
    """Each must be able to play all the settings."""
    try:
        return [
            ([resolve(who, game, 0) for game in config.games].pop(), share) for who, share in config.against.items()
        ]
    except TrickgymError as error:
        advice = ". Training takes no such flag: export a zip, or fine-tune the policy for these options, first"
        raise TrickgymError(f"cannot train against it: {error}{advice if '=True' in str(error) else ''}") from error
