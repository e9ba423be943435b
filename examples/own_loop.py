"""Your own training loop on `make_batch`, with no torch: self-play REINFORCE for a linear policy, in NumPy."""

import numpy as np

import trickgym

TABLES = 256
batch = trickgym.make_batch("okinawa_pots", TABLES, seed=0, max_deals=1, autoreset=False)
rng = np.random.default_rng(0)


class Linear:
    weights = np.zeros((batch.game.observation_size, batch.game.num_actions), np.float32)

    def probabilities(self, observations, masks):
        logits = np.where(masks, observations @ self.weights, -1e9)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def act_batch(self, observations, masks):
        return np.where(masks, observations @ self.weights + rng.gumbel(size=masks.shape), -np.inf).argmax(axis=1)

    def act(self, observation):
        return self.act_batch(observation["observation"][None], observation["action_mask"][None])[0]


policy, squares = Linear(), 0
print("Before:", trickgym.evaluate("okinawa_pots", policy, "random", deals=1_000))
for _ in range(40):
    out, moves, payoffs = batch.reset(), [], 0
    while not out.done.all():  # a finished table waits, and ignores its action
        actions = policy.act_batch(out.observation, out.action_mask)
        moves.append((out, actions))
        out = batch.step(actions)
        payoffs += out.rewards  # tables × seats
    gradient = 0
    for out, actions in moves:
        slopes = np.eye(batch.game.num_actions)[actions] - policy.probabilities(out.observation, out.action_mask)
        credit = payoffs[np.arange(TABLES), out.player] * ~out.done  # each move earns its own seat's payoff
        gradient += out.observation.T.astype(np.float32) @ (slopes * credit[:, None]).astype(np.float32)
    squares = squares + gradient**2
    policy.weights += 0.1 * gradient / np.sqrt(squares + 1e-3)  # Adagrad
print("After: ", trickgym.evaluate("okinawa_pots", policy, "random", deals=1_000))
