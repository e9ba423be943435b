"""Getting a rollout ready for a policy gradient."""

import torch
from torch import Tensor

from trickgym_training.rollouts.transitions import Transitions

LEAST_PROBABILITY = 0.125  # that thinning keeps a decision


def with_advantages(batch: Transitions, gae_lambda: float, thinning: float) -> tuple[Transitions, Tensor]:
    """The transitions that are worth learning from, and the spread of all their advantages.

    They gain the columns `advantage`, which is divided by that spread, `target` for the value, and `weight`.
    """
    advantages = batch.advantages(gae_lambda)
    spread = advantages.std().clamp(min=1e-3) if len(batch) > 1 else advantages.new_ones(())
    weights = thin_out(advantages, thinning)
    batch = batch.having(advantage=advantages / spread, target=advantages + batch.value, weight=weights)
    return batch[weights > 0], spread


def thin_out(advantages: Tensor, thinning: float) -> Tensor:
    """Importance sampling: weights that skip most decisions whose advantage is small, and count the rest for more.

    A decision is always kept if its advantage is `thinning` times the mean size.
    """
    if not thinning:
        return torch.ones_like(advantages)
    sizes = advantages.abs()
    probabilities = (sizes / (thinning * sizes.mean() + 1e-8)).clamp(LEAST_PROBABILITY, 1)
    return (torch.rand_like(sizes) < probabilities) / probabilities
