"""Each seat's chance of winning a game, from the standings between two deals.

It is a softmax of the scores. The temperature grows as the root of the deals that are still expected, as a random
walk's spread does. Its constants are fitted to games between rule bots under the same options.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from trickgym.core.batch import Batch
from trickgym.core.game import Game
from trickgym.core.kernels import play_on
from trickgym.engine import flow
from trickgym.engine.cards import NONE
from trickgym.engine.jit import Kernel
from trickgym.support.arrays import Floats, Ints, States

GAMES_FITTED, MOST_DEALS_FITTED, MOST_STANDINGS = 512, 100, 4_096
FEWEST_GAMES = 50
SPREADS_TRIED = np.geomspace(0.05, 20, 40)  # in units of the game's scale


@dataclass(frozen=True, eq=False)
class Race:
    game: Game
    spread: float  # the temperature with one deal to go, in points
    pace: float  # what a deal adds to the number that races to the target
    length: float  # the most deals that are ever expected to be left
    deals_a_game: float
    standings: States  # at the starts of the rule bots' deals
    last_deal: float = np.inf  # in a game that always has the same number of deals

    def temperatures(self, states: States) -> Floats:
        left = np.minimum(np.minimum(states["max_deals"], self.last_deal) - states["deals"], self.length)
        if "target" in self.game.options and self.pace > 0:
            left = np.minimum(left, 1 + (states["target"] - _toward_target(self.game, states)) / self.pace)
        stake = self.game.spec.stake
        return self.spread * np.sqrt(left.clip(min=1)) * (stake(states) if stake else 1)

    def chances(self, states: States) -> Floats:
        """As tables × seats, for states at the start of a deal or at the end of a game. Partners share one chance."""
        scores = self._scores(states["score"], states["players"])
        weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / self.temperatures(states)[:, None])
        return np.where(states["over"][:, None], self.wins(states["score"], states["players"]), self._shares(weights))

    def wins(self, final_scores: Ints, players: Ints) -> Floats:
        """Equal highest scores share the win."""
        scores = self._scores(final_scores, players)
        return self._shares(scores == scores.max(axis=1, keepdims=True))

    def _scores(self, scores: Ints, players: Ints) -> Floats:
        return np.where(np.arange(scores.shape[1]) < players[:, None], scores, -np.inf)

    def _shares(self, weights: np.ndarray) -> Floats:
        return weights * (len(self.game.sides[0]) / weights.sum(axis=1, keepdims=True))


def _toward_target(game: Game, states: States) -> Ints:
    declared = game.spec.toward_target
    return declared(states) if declared else states["score"][:, : game.players].max(axis=1)


def match_size(game: Game, deals: int) -> dict[str, Any]:
    """`evaluate`'s keyword for about that many deals. They are in whole games if the reward is for winning."""
    if game.options["reward"] != "win":
        return {"deals": deals}
    return {"games": max(round(deals / race_of(game).deals_a_game), FEWEST_GAMES)}


@Kernel
def _play_a_deal(states: States, rewards: Floats, final_scores: Ints) -> None:
    for state in states:
        if not state.over:
            play_on(state, NONE, (1 << state.players) - 1, flow.SKIP_FORCED, rewards, final_scores)


@lru_cache(maxsize=256)
def race_of(game: Game) -> Race:
    """The same options always give the same constants."""
    states, starts, tables = game.new_states(GAMES_FITTED, 0), [], []
    states["max_deals"] = min(int(game.options["max_deals"]), MOST_DEALS_FITTED)
    Batch(game, states).deal()
    while len(playing := np.flatnonzero(~states["over"])):
        starts.append(states[playing])
        tables.append(playing)
        _play_a_deal[game.spec](states, np.zeros(game.players), np.zeros(game.players, np.int64))
    kept = np.random.default_rng(0).permutation(states["deals"].sum())[:MOST_STANDINGS]
    standings, length = np.concatenate(starts, dtype=states.dtype)[kept], states["deals"].mean()
    pace = _toward_target(game, states).mean() / length
    race = Race(game, 1.0, pace, length if length < MOST_DEALS_FITTED / 2 else np.inf, length, standings)
    if "target" not in game.options and length < MOST_DEALS_FITTED and (states["deals"] == length).all():
        race = replace(race, last_deal=length)
    wins = race.wins(states["score"], states["players"])[np.concatenate(tables)[kept]]
    races = [replace(race, spread=game.scale * own) for own in SPREADS_TRIED[np.argsort(abs(np.log(SPREADS_TRIED)))]]
    return max(races, key=lambda own: (wins * np.log(own.chances(standings) + 1e-6)).sum())
