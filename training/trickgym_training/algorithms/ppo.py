"""Proximal policy optimisation (Schulman et al., 2017), with action masks, by self-play.

Departures from the paper: there is no discount; the critic sees all hands, if the network lets it; advantages may
follow all seats' moves; most decisions with a small advantage are skipped, by importance sampling; calls may get more
entropy than cards; and the policy that the run leaves may have averaged weights. Advantages are scaled for a whole
rollout, and not centred, where the reference code does both for each minibatch.
"""

import torch
from torch import Tensor

from trickgym.kit import CARDS, RANKS, SUITS
from trickgym_training.algorithms.base import Setup
from trickgym_training.common import settings
from trickgym_training.learning import masked
from trickgym_training.learning.advantages import has_two_opposed_sides, with_advantages
from trickgym_training.learning.averaging import Average
from trickgym_training.learning.update import Figures
from trickgym_training.networks.network import Network
from trickgym_training.rollouts.transitions import Transitions

VALUE_WEIGHT = 0.5
HEAD_WEIGHT = 0.03  # small, so that the gradient of a built-in network's linear head does not get the others clipped
BELIEF_EVERY = 4  # rows, of which one teaches the belief


class PPO:
    class Settings(settings.PolicyGradient):
        entropy: settings.Share = 0.2
        final_entropy: settings.Share = 0.06
        call_entropy: settings.Weight = 1.0  # multiplies the entropy's weight wherever a call is legal
        clip: settings.Rate = 0.2
        whole_table: bool = False

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, setup.settings
        sees_hands, belief = setup.can_see_hands and not self.settings.symmetric_critic, self.settings.belief_weight > 0
        self.learner = setup.network(sees_hands=sees_hands, belief=belief)
        self.average = Average(self.learner, self.settings.averaging)
        self.policy = self.average.network
        self.optimizer = setup.optimizer(self.learner)
        # A blind critic's value for the next seat is what that seat makes of the move, and not what the move is worth.
        whole_table = self.settings.whole_table and sees_hands and all(map(has_two_opposed_sides, setup.games))
        self.collector = setup.collector(hands=True, true_state=belief, whole_table=whole_table)

    def improve(self) -> None:
        self.learn(self.collector.collect(self.learner))

    def learn(self, rollout: Transitions) -> None:
        setup, settings = self.setup, self.settings
        batch, spread = with_advantages(rollout, settings.gae_lambda, settings.thinning)
        for minibatch in setup.minibatches(batch, settings.epochs):
            setup.minimize(self.optimizer, lambda part: self.loss(part, spread), minibatch)
        self.average.follow()

    def loss(self, batch: Transitions, spread: Tensor) -> tuple[Tensor, Figures]:
        """The value's errors are scaled as the advantages were, by their `spread`."""
        settings = self.settings
        logits, values, head_errors = self.learner(batch.observation, batch.hands, return_errors=True)
        log_probs = masked.log_softmax(self.setup.as_played(self.learner, batch, logits), batch.mask)
        log_ratio = masked.pick(log_probs, batch.action) - batch.log_prob
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
        value_loss = (values - batch.target).square()
        entropy = masked.entropy(log_probs)
        bonus = self.setup.between(settings.entropy, settings.final_entropy) * entropy
        bonus = bonus * torch.where(batch.mask[:, CARDS:].any(-1), settings.call_entropy, 1.0)
        shares = batch.weight / batch.weight.sum()
        with torch.no_grad():
            means = torch.stack([policy_loss, value_loss, entropy, ratio - 1 - log_ratio, ratio != clipped]) @ shares
        names = "loss/policy", "loss/value", "policy/entropy", "policy/kl", "policy/clipped"
        loss = (policy_loss + VALUE_WEIGHT / spread * value_loss - bonus) @ shares
        loss += head_loss(self.learner, head_errors) + belief_loss(self.learner, batch, settings.belief_weight)
        return loss, dict(zip(names, means, strict=True))


def head_loss(network: Network, errors: Tensor) -> Tensor:
    """Fits the values that need no hands, which a checkpoint keeps, to those of a critic that sees them."""
    return (HEAD_WEIGHT if network.is_built_in else VALUE_WEIGHT) * errors.square().mean()


def belief_loss(network: Network, batch: Transitions, weight: float) -> Tensor | float:
    """The cross-entropy of the place of each card that is neither played nor in the seat's own hand."""
    if not weight:
        return 0.0
    batch = batch[::BELIEF_EVERY]
    logits = network.outputs(batch.observation)["belief"]
    planes = batch.true_state.unflatten(1, (SUITS, -1, RANKS)).transpose(1, 2).flatten(2)  # the hands come first
    counts = batch.weight[:, None] * (planes[:, 1:].any(1) & (planes[:, 0] == 0))
    places = planes[:, : logits.shape[1]].argmax(1)  # which is 0 for a card in no hand
    errors = torch.nn.functional.cross_entropy(logits, places, reduction="none")
    return weight * (errors * counts).sum() / counts.sum().clamp(min=1)
