"""Games that agree with one seat's view."""

import numpy as np

from trickgym.adapters import kernels
from trickgym.adapters.batch import Batch
from trickgym.adapters.game import Game
from trickgym.engine.features import Row
from trickgym.engine.rng import Stream, seeds
from trickgym.engine.worlds import WAYS_SHAPE
from trickgym.support.errors import TrickgymError


def impossible(game: Game) -> TrickgymError:
    return TrickgymError(f"no position of {game.name} gives this observation; pass one as the environment made it")


def sample_worlds(game: Game, observation: Row, n: int, seed: int | None) -> Batch:
    """See `Game.sample_worlds`."""
    sources, worlds, streams = game.spec.sources, game.records(n, 0), seeds(seed, Stream.WORLDS, n + 1)
    if not kernels.sample_worlds[sources](observation, worlds, np.empty(WAYS_SHAPE), streams[:1]):
        raise impossible(game)
    worlds["rng"][:, 0] = streams[1:]
    seen = np.empty_like(observation)
    kernels.observe_one[sources](worlds, 0, seen, np.empty(game.num_actions, np.int8))
    if not np.array_equal(seen, observation):
        raise impossible(game)
    options = {option.name: option.from_record(worlds[option.name][0]) for option in game.spec.rules.OPTIONS}
    return Batch(game.replace(**options), worlds, autoreset=False)
