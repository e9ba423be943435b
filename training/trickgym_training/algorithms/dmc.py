"""Deep Monte-Carlo, the method of DouZero (Zha et al., 2021), by self-play.

Each move's value is fitted to the return of its episode, and play is ε-greedy.

Departures from the paper: the network gives all actions' values at once, where DouZero's takes an action as an
input; one network serves all seats; playing and learning take turns; and ε falls linearly. An episode is learnt from
once it ends, so its first moves may be an older policy's. As in DouZero, whose actors lag too, nothing corrects for
that: a return is a sample of the value of the move, whichever policy chose it, for the play that followed.
"""

from torch import Tensor

from trickgym_training.algorithms.base import Setup
from trickgym_training.common import settings
from trickgym_training.learning import masked
from trickgym_training.learning.update import Figures
from trickgym_training.rollouts.behaviours import EpsilonGreedy
from trickgym_training.rollouts.transitions import Transitions


class DMC:
    greedy = True

    class Settings(settings.Settings):
        epochs: settings.Epochs = 1
        epsilon: settings.Share = 0.1
        final_epsilon: settings.Share = 0.01

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings = setup, setup.settings
        self.policy = setup.network()
        self.optimizer = setup.optimizer(self.policy)
        self.collector = setup.collector(whole_episodes=True)

    def improve(self) -> None:
        setup, settings = self.setup, self.settings
        epsilon = setup.between(settings.epsilon, settings.final_epsilon)
        batch = self.collector.collect(EpsilonGreedy(self.policy, epsilon))
        batch = batch.having(returns=batch.sum_ahead(batch.reward))
        for minibatch in setup.minibatches(batch, settings.epochs):
            setup.minimize(self.optimizer, self.loss, minibatch)

    def loss(self, batch: Transitions) -> tuple[Tensor, Figures]:
        values = masked.pick(self.policy(batch.observation)[0], batch.action)
        loss = (values - batch.returns).square().mean()
        return loss, {"loss/value": loss, "policy/mean_q": values.mean()}
