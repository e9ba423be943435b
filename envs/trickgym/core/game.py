"""A game as users meet it: its ruleset, and what can be read from one of its observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trickgym.core import kernels
from trickgym.core.batch import Batch
from trickgym.core.ruleset import MOST_TABLES, Ruleset
from trickgym.engine.determinization import WAYS_SHAPE
from trickgym.engine.extras import CODE_DIGITS, FACE_DOWN
from trickgym.engine.rng import Stream, seeds
from trickgym.support.arrays import as_array, zeros_and_ones
from trickgym.support.errors import TrickgymError, whole_number


class Game(Ruleset):
    """A game's names, sizes and options. Get one from `trickgym.game`."""

    def decode(self, observation: Any) -> dict[str, Any]:
        """An observation's fields by name, as plain values. Seats count leftwards from the observer, who is 0.

        An observation with a history also gives `history`: (seat, action name) pairs, with None for a card
        that was discarded face down.
        """
        row = self.rows(observation, ndim=1, keep_history=True)
        fields = self.layout.decode(row)
        if len(row) > self.observation_size:
            seats, actions = self.history(row)
            names = dict(enumerate(self.action_names))
            fields["history"] = [(int(s), names.get(a)) for s, a in zip(seats, actions, strict=True) if s >= 0]
        return fields

    def history(self, observation: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The seats and the actions of the moves in observations made with `history=True`, for embedding.

        Both are −1 after the last move. Another seat's discard has the action `num_actions`.
        """
        rows = as_array("observations", observation)
        if rows.shape[-1:] != (self.observation_size + self.history_size,):
            raise TrickgymError("this observation has no history; make the environment with history=True")
        seats = self.layout.seats
        moves = zeros_and_ones("a history", rows[..., self.observation_size :]).reshape(
            *rows.shape[:-1], -1, seats + CODE_DIGITS
        )
        codes = moves[..., seats:].astype(np.int64) @ (1 << np.arange(CODE_DIGITS))
        actions = np.where(codes == FACE_DOWN, self.num_actions, codes - 1)
        return np.where(codes > 0, moves[..., :seats].argmax(axis=-1), -1), actions

    def sample_worlds(self, observation: Any, n: int, seed: int | None = None) -> "Batch[Game]":
        """`n` determinizations: games drawn uniformly from all that agree with one seat's observation.

        The observer sits in seat 0 of each, the rule options are the observation's, and finished games stay
        finished. The worlds' histories start here.
        """
        row, n = self.rows(observation, ndim=1), whole_number("n", n, 1, MOST_TABLES)
        worlds, streams = self.new_states(n, 0), seeds(seed, Stream.WORLDS, n + 1)
        if not kernels.sample_worlds[self.spec](row, worlds, np.empty(WAYS_SHAPE), streams[:1]):
            raise self.impossible()
        worlds["rng"][:, 0] = streams[1:]
        seen = np.empty_like(row)
        kernels.observe_one[self.spec](worlds, 0, seen, np.empty(self.num_actions, np.int8))
        if not np.array_equal(seen, row):
            raise self.impossible()
        options = {option.name: option.from_member(worlds[option.name][0]) for option in self.spec.rules.OPTIONS}
        return Batch(self.replace(**options), worlds, autoreset=False)

    def impossible(self) -> TrickgymError:
        return TrickgymError(f"no position of {self.name} gives this observation; pass one as the environment made it")

    def rows(self, observation: Any, ndim: int, keep_history: bool = False, is_read: bool = True) -> NDArray[np.int8]:
        """One observation or a batch of them, checked and in the form that compiled code takes.

        Unless it `is_read`, one that already has that form is not searched for other values than 0 and 1.
        """
        if isinstance(observation, Mapping):
            observation = observation.get("observation")
        rows, size = as_array("observations", observation), self.observation_size
        if rows.ndim != ndim or rows.shape[-1] not in (size, size + self.history_size) or rows.dtype.kind not in "biuf":
            shape = f"({size},)" if ndim == 1 else f"(tables, {size})"
            raise TrickgymError(f"{self.name} observations are numbers of shape {shape}, not {rows.dtype} {rows.shape}")
        rows = zeros_and_ones("an observation's features", rows) if is_read or rows.dtype != np.int8 else rows
        return np.ascontiguousarray(rows if keep_history else rows[..., :size])


def game(name: "str | Game", **options: object) -> Game:
    """The game called `name`, with its default options except for `options`."""
    return name.replace(**options) if isinstance(name, Game) else Game(name, options)


def make_batch(
    name: str | Game,
    tables: int,
    seed: int | None = None,
    *,
    threads: int = 1,
    autoreset: bool = True,
    reuse_buffers: bool = False,
    skip_forced: bool = False,
    history: bool = False,
    **options: object,
) -> Batch[Game]:
    """`tables` games of `name`, with rule `options`. Table 0 deals the cards of an AEC game with that seed.

    With `autoreset`, a finished table starts a new game at once: on `done`, the rewards are the old game's
    and the observation is the new one's. With `reuse_buffers`, each call overwrites the arrays of the one
    before. With `skip_forced`, a step also makes every following move that has no alternative.
    """
    chosen = game(name, **options)
    return Batch(
        chosen,
        chosen.new_states(whole_number("tables", tables, 1, MOST_TABLES), seed),
        threads=threads,
        autoreset=autoreset,
        reuse_buffers=reuse_buffers,
        skip_forced=skip_forced,
        history=history,
    )
