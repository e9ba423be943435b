"""Neural fictitious self-play (Heinrich and Silver, 2016).

Each seat plays an episode either as a best response, learnt by Q-learning from all play, or as the average of past
best responses, learnt by imitation from a reservoir of their moves. The average is the policy that the run leaves.

Departures from the paper: the Q-values are double and masked, as in our DQN; one pair of networks and of buffers
serves all seats; and exploration falls linearly.
"""

from pydantic import Field
from torch import Tensor

from trickgym_training.algorithms.base import Setup
from trickgym_training.algorithms.dqn import DQN, q_loss
from trickgym_training.common import settings
from trickgym_training.learning import masked
from trickgym_training.learning.update import Figures
from trickgym_training.rollouts.behaviours import EpsilonGreedy
from trickgym_training.rollouts.transitions import Transitions

BEST_RESPONSE = 0  # its place among the behaviours


class NFSP:
    class Settings(DQN.Settings):
        epsilon: settings.Share = 0.06
        final_epsilon: settings.Share = 0.0
        anticipation: settings.Rate = 0.25  # the share of episodes that a seat plays as the best response
        reservoir: settings.Capacity = 200_000
        imitation_ratio: float = Field(default=0.5, gt=0, le=1_000)  # samples imitated for each decision

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, setup.settings
        self.policy, self.response = setup.network(), setup.network()
        self.target, self.updates = setup.frozen_copy(self.response), 0
        self.policy_optimizer, self.response_optimizer = setup.optimizer(self.policy), setup.optimizer(self.response)
        self.collector = setup.collector()
        self.buffer = setup.replay(self.settings.buffer)
        self.reservoir = setup.replay(self.settings.reservoir, reservoir=True)

    def improve(self) -> None:
        setup, settings = self.setup, self.settings
        responding = EpsilonGreedy(self.response, setup.between(settings.epsilon, settings.final_epsilon))
        batch = self.collector.collect((responding, settings.anticipation), (self.policy, 1 - settings.anticipation))
        self.buffer.add(batch)
        self.reservoir.add(batch[batch.behaviour == BEST_RESPONSE])
        for _ in setup.updates(settings.replay_ratio):
            setup.minimize(self.response_optimizer, self.response_loss, self.buffer.sample(settings.minibatch))
            self.updates += 1
            if self.updates % settings.target_every == 0:
                self.target.load_state_dict(self.response.state_dict())
        for _ in setup.updates(settings.imitation_ratio):
            setup.minimize(self.policy_optimizer, self.imitation_loss, self.reservoir.sample(settings.minibatch))

    def response_loss(self, batch: Transitions) -> tuple[Tensor, Figures]:
        return q_loss(self.response, self.target, batch)

    def imitation_loss(self, batch: Transitions) -> tuple[Tensor, Figures]:
        log_probs = masked.log_softmax(self.policy(batch.observation)[0], batch.mask)
        loss = -masked.pick(log_probs, batch.action).mean()
        return loss, {"loss/policy": loss, "policy/entropy": masked.entropy(log_probs.detach()).mean()}
