"""Deep Q-learning (Mnih et al., 2015) with double Q-values (van Hasselt et al., 2016), by self-play.

Departures from the papers: the best next action is the best legal one; a transition runs from a seat's decision to
its next, with no discount; the error is squared, not clipped; and one network and one buffer serve all seats.
"""

import torch
from pydantic import Field
from torch import Tensor

from trickgym_training.algorithms.base import Setup
from trickgym_training.common import settings
from trickgym_training.learning import masked
from trickgym_training.learning.update import Figures
from trickgym_training.rollouts.behaviours import EpsilonGreedy
from trickgym_training.rollouts.transitions import Transitions


class DQN:
    greedy = True

    class Settings(settings.Settings):
        rollout_steps: settings.Moves = 8
        buffer: settings.Capacity = 100_000
        replay_ratio: float = Field(default=1.0, gt=0, le=1_000)  # samples learnt from for each decision
        target_every: int = Field(default=8, ge=1)  # updates between renewals of the target network
        epsilon: settings.Share = 0.2
        final_epsilon: settings.Share = 0.02

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, setup.settings
        self.policy = setup.network()
        self.target, self.updates = setup.frozen_copy(self.policy), 0
        self.optimizer = setup.optimizer(self.policy)
        self.collector = setup.collector()
        self.buffer = setup.replay(self.settings.buffer)

    def improve(self) -> None:
        setup, settings = self.setup, self.settings
        epsilon = setup.between(settings.epsilon, settings.final_epsilon)
        self.buffer.add(self.collector.collect(EpsilonGreedy(self.policy, epsilon)))
        for _ in setup.updates(settings.replay_ratio):
            setup.minimize(
                self.optimizer,
                lambda part: q_loss(self.policy, self.target, part),
                self.buffer.sample(settings.minibatch),
            )
            self.updates += 1
            if self.updates % settings.target_every == 0:
                self.target.load_state_dict(self.policy.state_dict())


def q_loss(network: torch.nn.Module, target: torch.nn.Module, batch: Transitions) -> tuple[Tensor, Figures]:
    """`network` chooses the next action, and `target` says what it is worth."""
    with torch.no_grad():
        returns, later = batch.reward.clone(), batch[~batch.end]
        if len(later):
            actions = masked.argmax(network(later.next_observation)[0], later.next_mask)
            returns[~batch.end] += masked.pick(target(later.next_observation)[0], actions)
    values = masked.pick(network(batch.observation)[0], batch.action)
    loss = (values - returns).square().mean()
    return loss, {"loss/value": loss, "policy/mean_q": values.mean()}
