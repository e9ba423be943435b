"""Your own search bot: try each move in the same sampled worlds, and let the rule bot play them out."""

import numpy as np

import trickgym

WORLDS = 24


class Searcher:
    def __init__(self, game, seed):
        self.game, self.rule, self.rng = game, trickgym.load_agent("rule", game), np.random.default_rng(seed)

    def act(self, observation):
        legal = np.flatnonzero(observation["action_mask"])
        if len(legal) == 1 or observation["action_mask"][52:].any():
            return self.rule.act(observation)  # leave the announcements to the rule bot
        worlds = self.game.sample_worlds(observation, WORLDS, seed=int(self.rng.integers(2**32)))
        return max(legal, key=lambda action: self.value(worlds.copy(), action))

    def value(self, worlds, action):
        out = worlds.step(np.full(WORLDS, action))
        while not out.deal_done.any():  # every deal of Chamberlain has the same number of moves
            out = worlds.step(self.rule.act_batch(out.observation, out.action_mask))
        return out.rewards[:, 0].mean()  # the observer sits in seat 0 of every world


print(trickgym.evaluate("chamberlain", Searcher, "rule", deals=20))
