"""Sampling whole games that agree with observations."""

from trickgym.engine import game_api
from trickgym.engine.cards import NONE
from trickgym.engine.determinization import Ways, count_ways, deal_hidden
from trickgym.engine.extras import read_history, write_history
from trickgym.engine.features import Row
from trickgym.engine.jit import Kernel, compiled
from trickgym.engine.rng import Rng
from trickgym.engine.state import GameState
from trickgym.support.arrays import Rows, States


@Kernel
def sample(
    observations: Rows, size: int, actions: int, views: States, worlds: States, ways: Ways, seen: Row, rng: Rng
) -> int:
    """Fill `worlds` with equally many for each observation in turn. Features from `size` on are a history.

    Returns the first row that no world agrees with, or `NONE`. `ways` and `seen` are scratch space.
    """
    each = len(worlds) // len(views)
    for row in range(len(views)):
        observation = observations[row]
        game_api.state_from_observation(observation, views[row])
        if not count_ways(views[row], ways):
            return row
        for world in range((row + 1) * each - 1, row * each - 1, -1):
            worlds[world] = views[row]
            deal_hidden(worlds[world], ways, rng)
            if len(observation) > size:
                read_history(observation[size:], actions, worlds[world])
        if not _shows(worlds[row * each], observation, size, seen):
            return row
    return NONE


@compiled
def _shows(world: GameState, observation: Row, size: int, seen: Row) -> bool:
    game_api.observe(world, 0, seen)
    if len(observation) > size:
        write_history(world, 0, seen[size:])
    differences = 0
    for feature in range(len(observation)):
        differences += seen[feature] != observation[feature]
    return differences == 0
