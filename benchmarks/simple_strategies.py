"""Strategies that the rule bots must beat. Each is the rule bot with one kind of decision made naively."""

import numpy as np

import trickgym

FOLD = 53


class Variant:
    def __init__(self, game, seed=0):
        self.rule = trickgym.load_agent("rule", game)
        self.random = trickgym.load_agent("random", game, seed)
        self.rng = np.random.default_rng(seed)

    def act(self, observation):
        return int(self.act_batch(observation["observation"][None], observation["action_mask"][None])[0])

    def act_batch(self, observations, masks):
        return self.change(self.rule.act_batch(observations, masks), observations, masks)


class RandomCards(Variant):
    def change(self, actions, observations, masks):
        return np.where(actions < 52, self.random.act_batch(observations, masks), actions)


class AlwaysZero(Variant):
    def change(self, actions, observations, masks):
        return np.minimum(actions, 52)


class AlwaysFold(Variant):
    def change(self, actions, observations, masks):
        return np.where(masks[:, FOLD], FOLD, actions)


class NeverFold(Variant):
    def change(self, actions, observations, masks):
        masks = masks.copy()
        masks[:, FOLD] = 0
        return self.rule.act_batch(observations, masks)


class Credulous(Variant):
    """A planted weakness: it folds to any rival who has kept all three cards."""

    def change(self, actions, observations, masks):
        positions = self.rule.game.layout.positions
        exchanged_some = observations[:, positions("exchanged")[1 : self.rule.game.players, 0, 0]]
        return np.where(masks[:, FOLD] & ~exchanged_some.all(axis=1), FOLD, actions)


SIMPLE = {
    "okinawa": [RandomCards],
    "chamberlain": [AlwaysZero, RandomCards],
    "okinawa_pots": [AlwaysFold, NeverFold],
}
