"""Your own search: train a policy with a value and a guess at the hidden cards, then look one move ahead with them."""

import tempfile

import numpy as np
import scipy.special
from torch import nn

import trickgym
from trickgym_training import SuitNetwork, masked, train

GAME = trickgym.game("okinawa_pots", max_deals=1)
OTHERS = GAME.players - 1
WORLDS = 32  # for each position
CAUTION = 0.02  # the weight of the policy's own log-probability, beside a move's value


class Network(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.play = SuitNetwork(game)
        self.cards = nn.Sequential(nn.Linear(game.observation_size, 64), nn.ReLU(), nn.Linear(64, OTHERS * 52))

    def forward(self, observation):
        logits, values = self.play(observation)
        return logits, values, {"cards": self.cards(observation).unflatten(1, (OTHERS, 52))}


class ActorCritic:
    def __init__(self, setup):
        self.setup, self.policy = setup, setup.network()
        self.optimizer, self.collector = setup.optimizer(self.policy), setup.collector(hands=True)

    def improve(self):
        batch = self.collector.collect(self.policy)
        for minibatch in self.setup.minibatches(batch.having(advantage=batch.advantages(0.9))):
            self.setup.minimize(self.optimizer, self.loss, minibatch)

    def loss(self, batch):
        outputs = self.policy.outputs(batch.observation)
        log_probs = masked.log_softmax(outputs["logits"], batch.mask)
        policy_loss = -masked.pick(log_probs, batch.action) * batch.advantage - 0.02 * masked.entropy(log_probs)
        value_loss = (outputs["values"] - batch.value - batch.advantage).square()
        others_cards = GAME.split_hands(batch.hands)[:, 1 : GAME.players].float()
        cards_loss = nn.functional.binary_cross_entropy_with_logits(outputs["cards"], others_cards)
        return (policy_loss + 0.5 * value_loss).mean() + 10 * cards_loss


class Searcher:
    def __init__(self, policy, seed=0):
        self.policy, self.rng = policy, np.random.default_rng(seed)

    def act(self, observation):
        return self.act_batch(observation["observation"][None], observation["action_mask"][None])[0]

    def act_batch(self, observations, masks):
        outputs = self.policy.outputs_batch(observations)
        worlds = GAME.sample_worlds(observations, WORLDS, seed=int(self.rng.integers(2**32)))
        others_cards = worlds.hands()[:, 1:].reshape(len(masks), WORLDS, OTHERS, 52)
        weights = scipy.special.softmax(np.einsum("pwsc,psc->pw", others_cards, outputs["cards"]), axis=1)

        positions, moves = np.nonzero(masks)  # each of these is tried in all the worlds of its position
        trials = worlds.take((positions[:, None] * WORLDS + np.arange(WORLDS)).ravel())
        values = self.values_after(trials, moves.repeat(WORLDS)).reshape(-1, WORLDS)
        scores = np.where(masks, CAUTION * outputs["logits"], -np.inf)
        scores[positions, moves] += (weights[positions] * values).sum(axis=1)
        return scores.argmax(axis=1)

    def values_after(self, trials, actions):
        """The policy plays on until seat 0 has its next choice, and the value head judges that position."""
        values, tables = np.zeros(len(trials)), np.arange(len(trials))
        while len(tables):
            out = trials.step(actions, tables=tables)
            is_choice = (out.player == 0) & (out.action_mask.sum(axis=1) > 1)
            values[tables] += out.rewards[:, 0]
            values[tables[is_choice]] += self.policy.values_batch(out.observation[is_choice])
            goes_on = ~is_choice & ~out.done
            tables, actions = tables[goes_on], self.policy.act_batch(out.observation[goes_on], out.action_mask[goes_on])
        return values


def trained_policy(steps, seed=0):
    settings = {"tables": 512, "rollout_steps": 8, "minibatch": 1024, "learning_rate": 0.005}
    how = {"algo": ActorCritic, "algorithm": settings, "network": Network, "checks": 1}
    with tempfile.TemporaryDirectory() as folder:
        run = train(GAME.name, max_deals=1, steps=steps, seed=seed, out=folder, **how)
        return trickgym.load_agent(run.policy, GAME, deterministic=True, trusted=True)


if __name__ == "__main__":
    policy = trained_policy(400_000)
    first_positions = trickgym.make_batch(GAME, 1_000, seed=0).reset()
    moves = Searcher(policy).act_batch(first_positions.observation, first_positions.action_mask)
    own_moves = policy.act_batch(first_positions.observation, first_positions.action_mask)
    print(f"The search changes {(moves != own_moves).sum()} of 1,000 first moves.")
    print("Against the bare policy:", trickgym.evaluate(GAME, Searcher(policy), policy, deals=400))
