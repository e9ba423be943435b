"""Magnetic mirror descent (Sokota et al., 2023), in its deep form, by self-play.

Each rollout maximises  E[advantage] − temperature × KL(π ‖ magnet) − KL(π ‖ last policy) / step size,  where the
magnet is the uniform policy. At a fixed temperature that converges, in two-player zero-sum games, to a quantal
response equilibrium. Lowering the temperature moves it towards a Nash equilibrium.

Departures from the paper: the temperature falls geometrically, and the step size is fixed. The advantages, the
critic and the extra entropy on calls are as in our PPO. There is no clipping, as in the paper's own update.
"""

import math

import torch
from pydantic import Field
from torch import Tensor

from trickgym.kit import CARDS
from trickgym_training.algorithms.base import Setup
from trickgym_training.common import settings
from trickgym_training.learning import masked
from trickgym_training.learning.advantages import with_advantages
from trickgym_training.learning.update import Figures
from trickgym_training.rollouts.transitions import Transitions

VALUE_WEIGHT = 0.5


class MMD:
    class Settings(settings.Settings):
        learning_rate: settings.Rate = 0.008
        epochs: settings.Epochs = 1
        temperature: settings.Rate = 0.1
        final_temperature: settings.Rate = 0.005
        call_temperature: settings.Weight = 1.0  # multiplies the temperature wherever a call is legal
        step_size: float = Field(default=5.0, gt=0)
        gae_lambda: settings.Share = 0.8
        thinning: float = Field(default=2.0, ge=0, le=100)

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, setup.settings
        self.policy = setup.network(sees_hands=setup.can_see_hands)
        self.optimizer = setup.optimizer(self.policy)
        self.collector = setup.collector(hands=True)

    def improve(self) -> None:
        setup, settings = self.setup, self.settings
        rollout = self.collector.collect(self.policy)
        batch, spread = with_advantages(rollout, settings.gae_lambda, settings.thinning)
        batch = batch.having(last_log_probs=masked.log_softmax(setup.predict(self.policy, batch), batch.mask))
        temperature = math.exp(setup.between(math.log(settings.temperature), math.log(settings.final_temperature)))
        for minibatch in setup.minibatches(batch, settings.epochs):
            setup.minimize(self.optimizer, lambda part: self.loss(part, spread, temperature), minibatch)

    def loss(self, batch: Transitions, spread: Tensor, temperature: float) -> tuple[Tensor, Figures]:
        logits, values = self.policy(batch.observation, batch.hands)
        log_probs = masked.log_softmax(self.setup.as_played(self.policy, batch, logits), batch.mask)
        gain = (masked.pick(log_probs, batch.action) - batch.log_prob).exp() * batch.advantage
        entropy = masked.entropy(log_probs)  # the divergence from a uniform magnet is a constant less this
        step = (masked.probabilities(log_probs) * (log_probs - batch.last_log_probs)).sum(-1)
        value_loss = (values - batch.target).square()
        heat = temperature * torch.where(batch.mask[:, CARDS:].any(-1), self.settings.call_temperature, 1.0)
        loss = -gain - heat * entropy + step / self.settings.step_size + VALUE_WEIGHT / spread * value_loss
        shares = batch.weight / batch.weight.sum()
        figures = {"loss/policy": -gain, "loss/value": value_loss, "policy/entropy": entropy, "policy/kl": step}
        return loss @ shares, {name: figure.detach() @ shares for name, figure in figures.items()}
