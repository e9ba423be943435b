"""Rewards that teach a policy to win games, paid after each deal."""

import numpy as np

from trickgym import Game
from trickgym.core.winning import race_of
from trickgym.support.arrays import Floats, Ints, States

LEAST_DOUBT = 0.08  # of W (1 − W), for a chance of winning W; a race with less counts as partly decided


class WinRewards:
    """A deal pays each seat the change in its chance of winning. Over a game, these add up to the result less its odds.

    The change is divided by what a point was worth at the deal's start. That leaves the best play as it is, and
    makes an early deal teach as much as the last. Where the race is nearly decided the chance hardly moves, so the
    deal's points make up the rest of the reward.
    """

    def __init__(self, game: Game, states: States) -> None:
        self.race, self.starts = race_of(game), states.copy()
        self.scale = game.spec.rules.scale(game.new_states(1, 0).view(np.recarray)[0])

    def pay(self, tables: Ints, states: States, is_over: np.ndarray, final_scores: Ints) -> Floats:
        """For `tables` that have just ended a deal. Their `states` are in the next deal, perhaps of a new game."""
        race, before, stake = self.race, self.starts[tables], self.race.game.spec.stake
        after, self.starts[tables] = states.copy(), states
        after["over"] = is_over
        after["score"][is_over, : final_scores.shape[1]] = final_scores[is_over]
        after["players"] = players = before["players"]
        chances, points = race.chances(before), after["score"] - before["score"]
        doubt = np.minimum(chances * (1 - chances) / LEAST_DOUBT, 1)
        worth = np.maximum(chances * (1 - chances), LEAST_DOUBT) / race.temperatures(before)[:, None]
        margins = points - (points.sum(axis=1) / players)[:, None]
        rewards = (race.chances(after) - chances) / worth * (1 - 1 / len(race.game.sides)) + (1 - doubt) * margins
        return rewards / (self.scale * (stake(before)[:, None] if stake else 1))
