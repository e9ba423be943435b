"""Networks and algorithms as users write them, some with planted faults."""

import torch
from torch import nn

import trickgym_training
from trickgym_training import masked

TINY = {"tables": 16, "rollout_steps": 16, "minibatch": 128}


class Net(nn.Module):
    def __init__(self, game, width=16):
        super().__init__()
        features = game.observation_size + getattr(self, "history", False) * game.history_size
        self.body = nn.Sequential(nn.Linear(features, width), nn.ReLU())
        self.logits, self.value = nn.Linear(width, game.num_actions), nn.Linear(width, 1)

    def forward(self, observation):
        assert observation.dtype == self.value.bias.dtype
        hidden = self.body(observation)
        return self.logits(hidden), self.value(hidden)[:, 0]


class Awkward(Net):
    """It has a history, random numbers, counters, a frozen, an unused and a tied weight, and odd shapes."""

    history = True

    def __init__(self, game, width=16):
        super().__init__(game, width)
        self.body.extend(
            [nn.Dropout(0.2), nn.BatchNorm1d(width), nn.Unflatten(1, (4, -1)), nn.Conv1d(4, 4, 1), nn.Flatten()]
        )
        self.unused, self.tied = nn.Parameter(torch.ones(())), self.logits
        self.value.bias.requires_grad_(False)
        self.register_buffer("causal", nn.Transformer.generate_square_subsequent_mask(3))
        self.body.append(nn.LazyLinear(width))


class Forgetful(Net):
    def __init__(self, game):
        super().__init__(game)
        self.noise = torch.randn(game.num_actions)

    def forward(self, observation):
        logits, values = super().forward(observation)
        return logits + self.noise, values


class WideValues(Net):
    def forward(self, observation):
        logits, values = super().forward(observation)
        return logits, values[:, None]


class OnlyLogits(Net):
    def forward(self, observation):
        return super().forward(observation)[0]


class NotANumber(Net):
    def forward(self, observation):
        logits, values = super().forward(observation)
        return logits * torch.nan, values


class Raises(Net):
    def forward(self, observation):
        return self.logits(observation)


class TooLargeForAGpu(Net):
    def forward(self, observation):
        return super().forward(observation + observation.new_zeros(2**45 * observation.is_cuda).sum())


class Reinforce:
    """It steps its optimizer by itself, and keeps state of several kinds."""

    class Settings(trickgym_training.Settings):
        memory: float = 0.9

    def __init__(self, setup):
        self.setup, self.policy = setup, setup.network()
        self.optimizer, self.collector = setup.optimizer(self.policy), setup.collector(whole_episodes=True)
        self.baseline, self.sizes = None, {"batches": []}

    def improve(self):
        batch = self.collector.collect(self.policy)
        returns, memory = batch.sum_ahead(batch.reward), self.setup.settings.memory
        self.baseline = returns.mean() if self.baseline is None else returns.mean().lerp(self.baseline, memory)
        self.sizes["batches"].append(len(batch))
        log_probs = masked.pick(masked.log_softmax(self.policy(batch.observation)[0], batch.mask), batch.action)
        self.optimizer.zero_grad()
        (-log_probs * (returns - self.baseline) * torch.rand_like(returns)).mean().backward()
        self.optimizer.step()
        return {"mine/rollouts": len(self.sizes["batches"])}


class Idle(Reinforce):
    def improve(self):
        return {}


class SeesHands:
    """It has a plain optimizer, a `state_dict` that leaves the policy out, and asks any network to see hands."""

    def __init__(self, setup):
        self.policy, self.head = setup.network(sees_hands=True), nn.Linear(1, 1)
        self.optimizer = torch.optim.Adam([*self.policy.parameters(), *self.head.parameters()])
        self.collector = setup.collector(hands=True)

    def improve(self):
        batch = self.collector.collect(self.policy)
        self.optimizer.zero_grad()
        self.head(self.policy(batch.observation, batch.hands)[1][:, None]).square().mean().backward()
        self.optimizer.step()

    def state_dict(self):
        return {"optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state):
        self.optimizer.load_state_dict(state["optimizer"])
