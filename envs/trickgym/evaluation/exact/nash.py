"""The agent `nash`: an equilibrium of the short game, by CFR⁺ (Tammelin, 2014)."""

from functools import lru_cache

import numpy as np

from trickgym.agents import registry
from trickgym.agents.base import BatchAgent
from trickgym.agents.policy import sample
from trickgym.core import kernels
from trickgym.core.batch import Batch
from trickgym.core.game import Game
from trickgym.engine.cards import CARDS, cards_in
from trickgym.evaluation.exact.positions import POSITIONS_AT_ONCE, SEATS, is_short, relabelling, short_game
from trickgym.evaluation.exact.tree import Tree, tree_of
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.progress import progress_bar

TOLERANCE = 0.001  # in points a deal
CHECK_EVERY, MOST_ITERATIONS = 20, 2_000


def solve(tree: Tree) -> list[Floats]:
    """Each seat's average reach of its sequences, once the pair is within `TOLERANCE` of an equilibrium.

    The seats take turns, and iteration t counts t² times in the average (Brown and Sandholm, 2019).
    """
    plexes = [seat.treeplex for seat in tree.seats]
    regrets, sums = ([np.zeros(len(plex.actions)) for plex in plexes] for _ in range(2))
    policies = [plex.normalise(zeros) for plex, zeros in zip(plexes, regrets, strict=True)]
    reaches = [plex.spread(policy, plex.new_reach()) for plex, policy in zip(plexes, policies, strict=True)]
    for iteration in range(1, MOST_ITERATIONS + 1):
        for seat, plex in enumerate(plexes):
            plex.match_regrets(tree.values(seat, reaches[1 - seat]), policies[seat], regrets[seat])
            reaches[seat] = plex.spread(policies[seat], plex.new_reach())
            sums[seat] += iteration**2 * reaches[seat]
        if iteration % CHECK_EVERY == 0:
            gains = [
                plexes[seat].best_response(tree.values(seat, sums[1 - seat] / sums[1 - seat][0])) for seat in SEATS
            ]
            if np.mean(gains) < TOLERANCE:
                break
    return [total / total[0] for total in sums]


def _keys(game: Game, observations: Rows) -> tuple[Ints, Rows]:
    """One number for all that matters of each position, whatever its cut; and each one's `relabelling`."""
    views, pack = np.zeros(len(observations), game.spec.dtype), cards_in(game.pack)
    kernels.states_from_observations[game.spec](observations, views)
    cut = np.searchsorted(1 << np.array(pack), views["shown"]).clip(max=len(pack) - 1)
    labels = np.array([relabelling(game, card) for card in pack])[cut]
    keys, cards = views["dealer"] + 2 * views["phase"], labels[:, pack[1:]]
    for small in (views["exchanged"][:, 1], views["takers"][:, 0] + 1, views["takers"][:, 1] + 1):
        keys = 4 * keys + small % 4
    places = views["hand"][:, 0], views["discards"][:, 0], *views["played"][:, :2].T, views["trick"]
    codes = sum(code * (held[:, None] >> cards & 1) for code, held in zip((1, 2, 3, 4, 2), places, strict=True))
    return keys * 8 ** cards.shape[1] + codes @ 8 ** np.arange(cards.shape[1]), labels


@lru_cache(maxsize=2)
def _solution(game: Game) -> tuple[Ints, Ints, np.ndarray]:
    """Sorted keys, the actions that can occur, and each key's weight for each of them.

    An observation does not show the order of earlier moves. Decisions that differ only in that pool their reach.
    """
    tree, keys, weights = tree_of(game, False), [], []
    actions, labels = (
        np.array([*cards_in(game.pack), *range(CARDS, game.num_actions)]),
        relabelling(game, tree.play.cut),
    )
    with progress_bar("Solving the game for nash", None):
        reaches = solve(tree)
    for seat, reach in zip(tree.seats, reaches, strict=True):
        choices = np.flatnonzero(seat.treeplex.sizes > 1)
        for decisions in np.array_split(choices, len(choices) // POSITIONS_AT_ONCE + 1):
            states = seat.witnesses.states(game, decisions, labels)
            keys.append(_keys(game, Batch(game, states).observe().observation)[0])
            rows, children = seat.treeplex.children(decisions)
            weights.append(np.zeros((len(decisions), len(actions)), np.float32))
            weights[-1][rows, np.searchsorted(actions, seat.treeplex.actions[children])] = reach[children]
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    pooled = np.zeros((len(distinct), len(actions)), np.float32)
    np.add.at(pooled, places, np.concatenate(weights))
    return distinct, actions, pooled


class NashAgent(BatchAgent):
    """It plays every deal as a first one. Where the equilibrium never goes, all legal moves are equally likely."""

    treats_suits_alike = True

    def __init__(self, game: Game, seed: int | None, deterministic: bool) -> None:
        super().__init__("nash-v0", game, seed)
        self.solved, self.deterministic = short_game(game), deterministic

    def for_game(self, game: Game, seed: int | None) -> "NashAgent":
        return NashAgent(game, seed, self.deterministic)

    def prefer(self, observations: Rows, masks: Rows) -> Floats:
        known, actions, pooled = _solution(self.solved)
        keys, labels = _keys(self.game, observations)
        places, weights = np.searchsorted(known, keys).clip(max=len(known) - 1), np.zeros(masks.shape)
        np.put_along_axis(weights, labels[:, actions], pooled[places] * (known[places] == keys)[:, None], axis=1)
        weights = np.where((weights * masks).any(axis=1, keepdims=True), weights * masks, masks)
        return np.divide(weights, weights.sum(axis=1, keepdims=True), out=weights, where=masks != 0)

    def weigh(self, observations: Rows, masks: Rows) -> Floats:
        return (super().weigh if self.deterministic else self.prefer)(observations, masks)

    def choose(self, observations: Rows, masks: Rows) -> Ints:
        logits = np.log(self.prefer(observations, masks).clip(min=1e-30))
        return sample(logits, masks, self.rng, self.deterministic)[0]


def register_nash() -> None:
    def make(wanted: registry.Request) -> NashAgent:
        return NashAgent(wanted.game, wanted.seed, wanted.deterministic)

    registry.register(registry.BuiltIn("nash", 0, make, is_short), first=True)
