"""What moves lead to when a policy plays on in every seat, each seat from its own observation."""

import copy

import numpy as np

from trickgym.agents.base import BatchAgent
from trickgym.core.batch import Batch
from trickgym.core.winning import race_of
from trickgym.support.arrays import Floats, Ints, Rows, States

MOST_AT_ONCE = 2_048  # playouts, so that their observations stay in the cache


def weigh_choices(policy: BatchAgent, observations: Rows, masks: Rows) -> Floats:
    """The policy's probabilities, without asking it where there is no choice."""
    probabilities, rows = masks.astype(float), np.flatnonzero(masks.sum(axis=1) > 1)
    if len(rows):
        probabilities[rows] = policy.prefer(observations[rows], masks[rows])
    return probabilities


def play_out(policy: BatchAgent, worlds: States, moves: Ints) -> Floats:
    """Seat 0's result as worlds × moves, after that move and then the policy's likeliest ones to the end of the deal.

    It is the deal's points over the other sides' mean, or under `reward="win"` the chance of winning the game.
    """
    policy = copy.copy(policy)
    policy.deterministic = True
    parts = np.array_split(worlds, -(-len(worlds) * len(moves) // MOST_AT_ONCE))
    return np.concatenate([_play_out(policy, part, moves) for part in parts if len(part)])


def _play_out(policy: BatchAgent, worlds: States, moves: Ints) -> Floats:
    game, rows = policy.game, np.arange(len(worlds)).repeat(len(moves))
    batch = Batch(game, worlds, autoreset=False, skip_forced=True, history=policy.history).take(rows)
    playing, actions, states = np.arange(len(batch)), np.tile(moves, len(worlds)), batch.states
    while len(playing):
        out = batch.step(actions, tables=playing)
        if (ended := out.deal_done | out.done).any():
            playing, out = playing[~ended], out._replace(observation=out[0][~ended], action_mask=out[1][~ended])
        actions = policy.choose(out.observation, out.action_mask) if len(playing) else playing
    if game.options["reward"] == "win":
        return race_of(game).chances(states)[:, 0].reshape(len(worlds), -1)
    sides = len(game.sides) if game.spec.partnerships else worlds["players"][0]
    points = (states["score"] - worlds["score"][0])[:, :sides]
    return (points[:, 0] - points[:, 1:].mean(axis=1)).reshape(len(worlds), -1)
