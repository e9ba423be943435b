"""Strategies that good agents must beat. Each is a `base` agent with one kind of decision made naively."""

import numpy as np

import trickgym

PASS, DRAW, FOLD = 52, 52, 53
BID_7, OKINAWA = 59, 66
LOW = 14  # what announcing low adds to an action


class Batched:
    """An agent whose `act` follows from its `act_batch`."""

    def act(self, observation):
        return int(self.act_batch(observation["observation"][None], observation["action_mask"][None])[0])


class Variant(Batched):
    def __init__(self, game, seed=0, base="rule"):
        self.base = trickgym.load_agent(base, game, seed)
        self.random = trickgym.load_agent("random", game, seed)
        self.rng = np.random.default_rng(seed)

    def act_batch(self, observations, masks):
        return self.change(self.base.act_batch(observations, masks), observations, masks)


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
        return self.base.act_batch(observations, masks)


class NeverExchange(Variant):
    def change(self, actions, observations, masks):
        return np.where(masks[:, DRAW], DRAW, actions)


class BidOneMore(Variant):
    step = 1

    def change(self, actions, observations, masks):
        wanted = np.where((actions > PASS) & (actions < OKINAWA), actions + self.step, actions)
        allowed = masks[np.arange(len(masks)), wanted]
        return np.where(allowed, wanted, np.where(masks[:, PASS], PASS, actions))


class BidOneLess(BidOneMore):
    step = -1


class NeverBid(Variant):
    def change(self, actions, observations, masks):
        return np.where(masks[:, PASS], PASS, actions)


class SevenOrPass(Variant):
    def change(self, actions, observations, masks):
        return np.where(masks[:, BID_7], BID_7, np.where(masks[:, PASS], PASS, actions))


class AnnounceOneMore(Variant):
    step = 1

    def change(self, actions, observations, masks):
        number = (actions - 52) % LOW
        return np.where(actions < 52, actions, actions - number + np.clip(number + self.step, 0, 13))


class AnnounceOneLess(AnnounceOneMore):
    step = -1


class AlwaysFour(Variant):
    def change(self, actions, observations, masks):
        return np.where(actions < 52, actions, actions - (actions - 52) % LOW + 4)


class AlwaysHigh(Variant):
    def change(self, actions, observations, masks):
        return np.where(actions < 52 + LOW, actions, actions - LOW)


class AlwaysLow(Variant):
    def change(self, actions, observations, masks):
        return np.where((actions >= 52) & (actions < 52 + LOW), actions + LOW, actions)


SIMPLE = {
    "okinawa": [RandomCards],
    "chamberlain": [AlwaysZero, RandomCards],
    "okinawa_pots": [AlwaysFold, NeverFold],
}
FIXED_CHANGES = {
    "okinawa": [BidOneMore, BidOneLess, NeverBid, SevenOrPass],
    "chamberlain": [AnnounceOneMore, AnnounceOneLess, AlwaysZero, AlwaysFour, AlwaysHigh, AlwaysLow],
    "okinawa_pots": [AlwaysFold, NeverFold, NeverExchange],
}
