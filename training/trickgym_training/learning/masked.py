"""A policy's distribution over the legal actions."""

import torch
from torch import Tensor

ILLEGAL_LOGIT = -1e4


def log_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Log probabilities. Those of illegal actions are very low, but finite, so that sums over all actions work."""
    return logits.add(~mask, alpha=ILLEGAL_LOGIT).log_softmax(-1)


def probabilities(log_probs: Tensor) -> Tensor:
    """The probabilities for those logarithms. It is faster than `exp`, which is slow for very negative numbers."""
    return log_probs.softmax(-1)


def entropy(log_probs: Tensor) -> Tensor:
    """The entropy of each row."""
    return -(probabilities(log_probs) * log_probs).sum(-1)


def divergence(log_probs: Tensor, other_log_probs: Tensor) -> Tensor:
    """KL(the first policy ‖ the other)."""
    return (probabilities(log_probs) * (log_probs - other_log_probs)).sum(-1)


def argmax(values: Tensor, mask: Tensor) -> Tensor:
    """The legal action with the highest value."""
    return torch.where(mask, values, -torch.inf).argmax(-1)


def pick(values: Tensor, actions: Tensor) -> Tensor:
    """Each row's value for its action."""
    return values.gather(1, actions[:, None])[:, 0]
