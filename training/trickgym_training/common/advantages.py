"""Getting a rollout ready for a policy gradient."""

import numpy as np
import torch

from trickgym_training.common.transitions import Transitions

LEAST_PROBABILITY = 0.125  # that thinning keeps a decision


def with_advantages(
    batch: Transitions, gae_lambda: float, thinning: float, rng: np.random.Generator
) -> tuple[Transitions, float]:
    """The transitions that are worth learning from, and the spread of all their advantages.

    They gain the columns `advantage`, which is divided by that spread, `target` for the value, and `weight`.
    """
    advantages = batch.advantages(gae_lambda)
    spread = max(float(advantages.std()), 1e-3) if len(batch) > 1 else 1.0
    weights = torch.from_numpy(thin_out(advantages.cpu().numpy(), thinning, rng)).to(advantages)
    batch = batch.having(advantage=advantages / spread, target=advantages + batch.value, weight=weights)
    return batch[weights > 0], spread


def thin_out(advantages: np.ndarray, thinning: float, rng: np.random.Generator) -> np.ndarray:
    """Importance sampling: weights that skip most decisions whose advantage is small, and count the rest for more.

    A decision is always kept if its advantage is `thinning` times the mean size.
    """
    if not thinning or not len(advantages):
        return np.ones_like(advantages)
    sizes = np.abs(advantages)
    probabilities = (sizes / (thinning * sizes.mean() + 1e-8)).clip(LEAST_PROBABILITY, 1)
    return (rng.random(len(sizes), np.float32) < probabilities) / probabilities
