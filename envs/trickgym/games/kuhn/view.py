"""What a seat sees in Kuhn poker."""

from trickgym import kit
from trickgym.games.kuhn.rules import PACK, PLAYERS
from trickgym.kit import GameState, Row, compiled

LAYOUT = kit.Layout(PLAYERS)
SHARED = kit.declare_shared(LAYOUT, ["betting"], tricks=1, highest_score=2 * kit.MOST_DEALS)
PASSED = LAYOUT.flag("passed", "The seat has passed", each=True)
BET = LAYOUT.flag("bet", "The seat has bet", each=True)
BLOCKS = LAYOUT.blocks


@compiled
def observe(state: GameState, seat: int, observation: Row) -> None:
    bits = kit.new_bits()
    kit.write_shared(bits, SHARED, state, seat)
    kit.put_each(bits, PASSED, state, seat, state.passed)
    kit.put_each(bits, BET, state, seat, state.bet)
    kit.unpack_blocks(bits, BLOCKS, observation)


@compiled
def state_from_observation(observation: Row, state: GameState) -> None:
    bits = kit.new_bits()
    kit.pack_blocks(observation, BLOCKS, bits)
    kit.read_shared(bits, SHARED, state)
    kit.get_each(bits, PASSED, state.passed)
    kit.get_each(bits, BET, state.bet)
    state.pack = PACK


@compiled
def holding(state: GameState, seat: int) -> tuple[int, int]:
    return 1, 0
