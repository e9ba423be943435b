"""Averaged weights. In a game that needs mixing, a learner circles the equilibrium, and its average lies nearer."""

from dataclasses import dataclass

import torch

from trickgym_training.networks.network import Network, frozen_copy


@dataclass
class Average:
    """The `network` that follows a `learner`, over about the latest `share` of its rollouts.

    With a share of 0 it is the learner itself. This is polynomial-decay averaging (Shamir and Zhang, 2013),
    which needs no knowledge of the run's length.
    """

    learner: Network
    share: float
    rollouts: int = 0

    def __post_init__(self) -> None:
        self.network = frozen_copy(self.learner) if self.share else self.learner

    @torch.no_grad()
    def follow(self) -> None:
        """Call this after each rollout."""
        self.rollouts += 1
        if self.share:
            rate = 1 / max(self.share * self.rollouts, 1)
            for mean, own in zip(self.network.parameters(), self.learner.parameters(), strict=True):
                mean.lerp_(own, rate)
            for copy, buffer in zip(self.network.buffers(), self.learner.buffers(), strict=True):
                copy.copy_(buffer)
