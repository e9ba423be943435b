"""A policy with search at play time: it tries a few moves in likely worlds, and leaves its own only on evidence."""

import pickle
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from trickgym.agents.base import BatchAgent
from trickgym.agents.policy import PolicyAgent
from trickgym.agents.search.beliefs import likely_worlds
from trickgym.agents.search.moves import sort_moves, worth_searching
from trickgym.agents.search.playouts import play_out
from trickgym.core.batch import Batch
from trickgym.engine.cards import CARDS
from trickgym.support.arrays import Floats, Ints, Rows, States, as_array
from trickgym.support.errors import TrickgymError, blaming, whole_number
from trickgym.support.threads import cores, in_parts

DEFAULT_WORLDS, MOST_WORLDS = 128, 10_000
MOST_MOVES = 4  # that are tried, if the policy ranks them
UNLIKELY = 1e-4  # a move that the policy gives less than this is not tried
DOUBT = 1.0  # standard errors by which a move must beat the policy's
ROUNDS = (0.25, 0.5, 1.0)  # shares of the worlds, after each of which the moves that are behind drop out


class MoveValues(np.ndarray):
    """An array with each action's expected result, and NaN for the illegal ones.

    `errors` are their standard errors. `gap_errors` are those of each move's difference from the best one, which
    are smaller, because all moves are tried in the same worlds.
    """

    errors: Floats
    gap_errors: Floats

    def __array_wrap__(self, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Any:
        """What is computed from the values is a plain array or number, for the errors are not its own."""
        plain = array.view(np.ndarray)
        return plain if plain.ndim else plain[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray.view, (np.array(self), MoveValues), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def __deepcopy__(self, memo: object) -> Self:
        return pickle.loads(pickle.dumps(self))


def mean_and_error(results: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """Of each column, when each row is a world that was drawn `counts` times."""
    shares = counts / counts.sum()
    means, repeats = shares @ results, shares @ shares
    return means, np.sqrt(shares**2 @ (results - means) ** 2 / (1 - repeats if repeats < 1 else 1))


class Searcher(BatchAgent):
    """`policy` ranks the moves, and plays the worlds out. It also judges the hidden cards, unless a `belief` does.

    A `broad` search also tries moves that the policy all but rules out, for a policy that ends its training with little
    entropy rules out good ones. It saves the time by dropping a move as soon as it is behind at all.

    A batch is shared among all cores if the policy is pure, so that the result is the same.
    """

    history, deterministic = True, True

    def __init__(
        self,
        name: str,
        policy: BatchAgent,
        seed: int | None,
        worlds: object = DEFAULT_WORLDS,
        belief: Any = None,
        broad: bool = False,
    ) -> None:
        self.worlds = whole_number("the number of worlds to search", worlds, 2, MOST_WORLDS)
        self.policy, self.belief, self.threads = policy, belief, cores()
        self.unlikely, self.patience = (0.0, 0.0) if broad else (UNLIKELY, DOUBT)
        super().__init__(f"{name}:{self.worlds}", policy.game, seed)

    @property
    def fingerprint(self) -> str | None:
        marks: Any = [getattr(own, "fingerprint", None) for own in (self.policy, self.belief) if own is not None]
        return f"{self.name} {' '.join(marks)} {self.game.options['reward'] == 'win'}" if all(marks) else None

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self.policy = self.policy.for_game(self.game, seed)
        if isinstance(self.belief, PolicyAgent):
            self.belief = self.belief.for_game(self.game, 0)

    def choose(self, observations: Rows, masks: Rows) -> Ints:
        randoms, actions = self._randoms(len(masks)), masks.argmax(axis=1)
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        if not len(rows):
            return actions
        priors, beliefs = self.prefer(observations[rows], masks[rows]), self._weights(observations[rows])

        def work(part: slice) -> None:
            for row, prior, weights in zip(rows[part], priors[part], beliefs[part], strict=True):
                random = np.random.default_rng(randoms[row])
                actions[row] = self._decide(observations[row], masks[row], prior, weights, random)

        in_parts(work, len(rows), self.threads if self.policy.is_pure else 1)
        return actions

    def prefer(self, observations: Rows, masks: Rows) -> Floats:
        """The policy's own probabilities."""
        return self.policy.prefer(self.game.rows(observations, 2, self.policy.history), masks)

    def move_values(self, observation: Any) -> MoveValues:
        """Each legal move's expected points in this deal over the other sides' mean, if the policy plays on.

        The result is an array by action, with NaN for the illegal ones. Its `errors` are the standard errors, and its
        `gap_errors` are those of each move's difference from the best. Under `reward="win"`, the values are chances of
        winning the game.
        """
        (row,), (mask,) = self._one(observation)
        self.policy.check_history(row[None])
        view, legal = self._view(row, mask), np.flatnonzero(mask)
        moves, places = np.unique(sort_moves(self.game, view, mask)[0][legal], return_inverse=True)
        worlds, counts = self.sample_worlds(observation)
        results = play_out(self.policy, worlds, moves)
        means, errors = mean_and_error(results, counts)
        figures = np.full((3, len(mask)), np.nan)
        figures[:, legal] = np.array(
            [means, errors, mean_and_error(results - results[:, [means.argmax()]], counts)[1]]
        )[:, places]
        values = figures[0].view(MoveValues)
        values.errors, values.gap_errors = figures[1:]
        return values

    def sample_worlds(self, observation: Any) -> tuple[States, Ints]:
        """The worlds in which `move_values` would try the moves, and how often each was drawn."""
        (row,), (mask,) = self._one(observation)
        random = np.random.default_rng(self._randoms(1)[0])
        return self._worlds(self._view(row, mask), row, self._weights(row[None])[0], random)

    def _weights(self, observations: Rows) -> Sequence[Floats | None]:
        """What the belief says of each observation."""
        if self.belief is None:
            return [None] * len(observations)
        rows = self.game.rows(observations, 2, getattr(self.belief, "history", False)).copy()
        with blaming("the belief"):
            weights = as_array("a belief's weights", getattr(self.belief, "belief_batch", self.belief)(rows))
        if weights.ndim != 3 or len(weights) != len(rows):
            wanted = len(rows), self.game.players, CARDS
            raise TrickgymError(f"a belief must give weights of the shape {wanted}, not {weights.shape}")
        return list(weights)

    def _decide(
        self, observation: Rows, mask: Rows, prior: Floats, weights: Floats | None, random: np.random.Generator
    ) -> int:
        view = self._view(observation, mask)
        moves = self._candidates(view, mask, prior)
        if len(moves) == 1:
            return moves[0]
        (worlds, counts), results = self._worlds(view, observation, weights, random), np.empty((0, len(moves)))
        for share in ROUNDS:
            if len(new := worlds[len(results) : int(np.ceil(share * len(worlds)))]):
                results = np.concatenate([results, play_out(self.policy, new, moves)])
            gains, errors = mean_and_error(results - results[:, :1], counts[: len(results)])
            kept = (gains + self.patience * errors > 0) | (moves == moves[0])
            if kept.sum() == 1:
                return moves[0]
            moves, results, worth = moves[kept], results[:, kept], (gains - DOUBT * errors)[kept]
        return moves[worth.argmax()]

    def _candidates(self, view: States, mask: Rows, prior: Floats) -> Ints:
        """The moves to try, the policy's likeliest first, and only one of those that play alike."""
        kinds, is_usual = sort_moves(self.game, view, mask)
        order = np.argsort(-prior, kind="stable")
        ranks_moves = np.count_nonzero(prior) > 1  # a bot gives only its own move
        if ranks_moves and not worth_searching(self.game, view):
            return order[:1]
        is_tried = (np.bincount(kinds, prior)[kinds] >= self.unlikely) | (is_usual & (not ranks_moves))
        order = order[(is_tried & (mask != 0))[order]]
        return order[np.sort(np.unique(kinds[order], return_index=True)[1])][: MOST_MOVES if ranks_moves else None]

    def _view(self, observation: Rows, mask: Rows) -> States:
        view, seen = self.game.views(observation[None]), observation[None, : self.game.observation_size]
        out = Batch(self.game, view).observe() if view["pack"][0] else None
        if (
            out is None
            or out.player[0] != 0
            or not np.array_equal(out.observation, seen)
            or (mask > out.action_mask).any()
        ):
            raise self.game.impossible()
        return view

    def _worlds(
        self, view: States, observation: Rows, weights: Floats | None, random: np.random.Generator
    ) -> tuple[States, Ints]:
        """Different worlds in a random order, and how often each was drawn."""
        if weights is None:
            worlds = likely_worlds(self.policy, view, observation, self.worlds, random)
        else:
            seed = int(random.integers(2**62))
            worlds = self.game.sample_worlds(observation, self.worlds, seed, weights=weights).states
        cards = np.hstack([worlds["hand"], worlds["discards"], worlds["deck"][:, worlds["dealt"][0] :]])
        _, firsts, counts = np.unique(cards.view(f"V{cards[0].nbytes}"), return_index=True, return_counts=True)
        order = random.permutation(len(firsts))
        return worlds[firsts[order]], counts[order]

    def _randoms(self, n: int) -> list[int]:
        """A seed for each row, so that no result depends on the threads."""
        states = np.random.SeedSequence(int(self.rng[0])).generate_state(n + 1, np.uint64)
        self.rng = states[:1].view(np.uint64)
        return states[1:].tolist()
