"""Regularised Nash dynamics (Perolat et al., 2022), the method of DeepNash, by self-play.

A move costs its seat  eta × log(π / π_reg),  and the other sides gain that. Neural replicator dynamics (NeuRD) takes
the policy to this regularised game's equilibrium, which then becomes the next π_reg.

Departures from the paper: each rollout is learnt from at once, so λ-returns on the acting network's values stand
in for V-trace and its target network. π_reg changes in one step, with no blending, a fixed number of times in a run.
With more than two sides, the others share the gain equally. The final policy is not thresholded or rounded. The
critic sees all hands, if the network lets it.
"""

import torch
from pydantic import Field
from torch import Tensor

from trickgym_training.algorithms.base import Setup
from trickgym_training.common import settings
from trickgym_training.learning import masked
from trickgym_training.learning.update import Figures
from trickgym_training.rollouts.transitions import Transitions

LARGEST_FORCE = 100.0  # on one logit; it bounds the importance weight of a very unlikely move


class RNaD:
    class Settings(settings.Settings):
        epochs: settings.Epochs = 1
        eta: settings.Weight = 0.1
        iterations: int = Field(default=10, ge=1, le=10**6)  # how many regularised games a run solves
        logit_threshold: float = Field(default=5.0, gt=0)  # no logit is pushed further than this from the mean
        gae_lambda: settings.Share = 0.8

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, setup.settings
        self.policy = setup.network(sees_hands=setup.can_see_hands)
        self.regulariser, self.iteration = setup.frozen_copy(self.policy), 0
        self.optimizer = setup.optimizer(self.policy)
        self.collector = setup.collector(hands=True, whole_episodes=True)

    def improve(self) -> None:
        setup, settings = self.setup, self.settings
        if (iteration := int(setup.progress * settings.iterations)) != self.iteration:
            self.regulariser.load_state_dict(self.policy.state_dict())
            self.iteration = iteration
        batch = self.collector.collect(self.policy)
        regular = masked.log_softmax(setup.predict(self.regulariser, batch), batch.mask)
        costs = settings.eta * (batch.log_prob - masked.pick(regular, batch.action))
        errors = batch.reward + self.transfers(batch, costs) + batch.next_value - batch.value
        advantages = batch.sum_ahead(errors, settings.gae_lambda)
        batch = batch.having(regular=regular, target=batch.value + advantages, surprise=advantages + costs)
        for minibatch in setup.minibatches(batch, settings.epochs):
            setup.minimize(self.optimizer, self.loss, minibatch)

    def transfers(self, batch: Transitions, costs: Tensor) -> Tensor:
        """What all seats' costs bring a seat, from each of its decisions up to its next."""
        sides, ahead = max(len(game.sides) for game in self.setup.games), torch.zeros_like(costs)
        for side in range(sides):
            paid = batch.sum_ahead(costs * (batch.side == side), whole_table=True)
            ahead += torch.where(batch.side == side, -paid, paid / (sides - 1))
        return ahead - batch.following(ahead)

    def loss(self, batch: Transitions) -> tuple[Tensor, Figures]:
        logits, values = self.policy(batch.observation, batch.hands)
        centred = logits - (logits * batch.mask).sum(-1, keepdim=True) / batch.mask.sum(-1, keepdim=True)
        with torch.no_grad():
            log_probs = masked.log_softmax(logits, batch.mask)
            action_values = -self.settings.eta * (log_probs - batch.regular) * batch.mask  # less the state's value
            action_values.scatter_add_(1, batch.action[:, None], (batch.surprise / batch.log_prob.exp())[:, None])
            force = action_values - (masked.probabilities(log_probs) * action_values).sum(-1, keepdim=True)
            may_move = batch.mask & (centred * force.sign() < self.settings.logit_threshold)
            force = force.clamp(-LARGEST_FORCE, LARGEST_FORCE) * may_move
        policy_loss, value_loss = -(centred * force).sum(-1).mean(), (values - batch.target).square().mean()
        figures = {
            "loss/policy": policy_loss,
            "loss/value": value_loss,
            "policy/entropy": masked.entropy(log_probs).mean(),
        }
        return policy_loss + value_loss, figures
