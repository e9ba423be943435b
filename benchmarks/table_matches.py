"""The matches of the baselines' final policies: against each other, and to find their weak points."""

import itertools
import json
from pathlib import Path

import numpy as np

import trickgym
from protocol import ALGORITHMS, BLIND, CURVES, MATCH_DEALS, MATCH_FILE, METHODS, RULE, RUNS, SOLVED
from simple_strategies import Batched
from trickgym.kit import CARDS


class Split(Batched):
    """One agent makes the calls, and another plays the cards."""

    def __init__(self, caller, player):
        self.caller, self.player = caller, player

    def act_batch(self, observations, masks):
        calls, cards = (agent.act_batch(observations, masks) for agent in (self.caller, self.player))
        return np.where(masks[:, CARDS:].any(axis=1), calls, cards)


def weak_points(game: str, policy: Path, seed: int) -> dict[str, float]:
    """Where a policy loses to the rule bot: in its sampling, its calls or its cards."""
    own, rule = (trickgym.load_agent(name, game, seed) for name in (policy, RULE))
    agents = {
        "As it is": own,
        "Its likeliest moves": trickgym.load_agent(policy, game, seed, deterministic=True),
        "Only its calls": Split(own, rule),
        "Only its cards": Split(rule, own),
    }
    return {
        name: round(trickgym.evaluate(game, lambda own=agent: own, RULE, deals=MATCH_DEALS, seed=seed).mean, 4)
        for name, agent in agents.items()
    }


def head_to_head(game: str, policies: dict[str, Path], seed: int) -> dict[str, dict[str, float]]:
    """What each policy scores alone against each other one."""
    has_two_sides, points = len(trickgym.game(game).sides) == 2, {method: {} for method in policies}
    for one, other in (itertools.combinations if has_two_sides else itertools.permutations)(policies, 2):
        pair = game, policies[one], policies[other]
        if game in SOLVED:
            score = trickgym.expected_value(*pair)
        else:
            score = trickgym.evaluate(*pair, deals=MATCH_DEALS, seed=seed, threads=1).mean
        points[one][other] = round(score, 4)
        if has_two_sides:
            points[other][one] = -round(score, 4)
    return points


def play_matches(game: str, seed: int) -> None:
    policies = {method: RUNS / game / method / f"seed-{seed}" for method in METHODS[game]}
    networks = () if game in SOLVED else (*ALGORITHMS, BLIND)  # psro leaves a mixture
    stored = {"format": "matches", "version": 1, "head_to_head": head_to_head(game, policies, seed)}
    stored["weak_points"] = {method: weak_points(game, policies[method], seed) for method in networks}
    (CURVES / game / MATCH_FILE.format(seed)).write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
