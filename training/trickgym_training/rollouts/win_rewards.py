"""Rewards that teach a policy to win games, paid after each deal."""

import numpy as np

from trickgym import Game
from trickgym.core.winning import race_of
from trickgym.support.arrays import Floats, Ints, States

LEAST_DOUBT = 0.08  # of W (1 − W), for a chance of winning W; a race with less counts as partly decided


def win_rewards(game: Game, before: States, after: States, final_scores: Ints) -> Floats:
    """A deal pays each seat the change in its chance of winning. Over a game, these add up to the result less its odds.

    The change is divided by what a point was worth at the deal's start. That leaves the best play as it is, and
    makes an early deal teach as much as the last. Where the race is nearly decided the chance hardly moves, so the
    deal's points make up the rest of the reward.

    The states `before` are in the deal, and those `after` in the next. Where that is of a new game, `final_scores`
    are the old game's.
    """
    race, after, stake = race_of(game), after.copy(), game.spec.stake
    after["over"] = is_over = after["deals"] <= before["deals"]
    after["score"][is_over] = final_scores[is_over]
    chances, points = race.chances(before), after["score"] - before["score"]
    doubt = np.minimum(chances * (1 - chances) / LEAST_DOUBT, 1)
    worth = np.maximum(chances * (1 - chances), LEAST_DOUBT) / race.temperatures(before)[:, None]
    margins = points - (points.sum(axis=1) / game.players)[:, None]
    rewards = (race.chances(after) - chances) / worth * (1 - 1 / len(game.sides)) + (1 - doubt) * margins
    return rewards / (game.scale * (stake(before)[:, None] if stake else 1))
