"""What a seat sees in Leduc poker."""

from trickgym import kit
from trickgym.games.leduc.rules import FIRST_ROUND, MOST_PAID, MOST_RAISES, PACK, PHASES, PLAYERS
from trickgym.kit import GameState, Row, compiled

LAYOUT = kit.Layout(PLAYERS)
SHARED = kit.declare_shared(LAYOUT, PHASES, tricks=1, highest_score=MOST_PAID * kit.MOST_DEALS)
PUBLIC = LAYOUT.cards("public", "The public card, in the second round")
PAID = LAYOUT.steps("paid", "Chips that the seat has paid into the pot", MOST_PAID, each=True)
CHECKED = tuple(LAYOUT.flag(f"checked_{n}", f"The {phase} began with a check") for n, phase in enumerate(PHASES, 1))
RAISES = tuple(LAYOUT.steps(f"raises_{n}", f"Raises in the {phase}", MOST_RAISES) for n, phase in enumerate(PHASES, 1))
BLOCKS = LAYOUT.blocks


@compiled
def observe(state: GameState, seat: int, observation: Row) -> None:
    bits = kit.new_bits()
    kit.write_shared(bits, SHARED, state, seat)
    kit.put(bits, PUBLIC, state.shown)
    kit.put_each(bits, PAID, state, seat, state.paid)
    for phase in range(len(PHASES)):
        kit.put(bits, CHECKED[phase], state.checked[phase])
        kit.put(bits, RAISES[phase], state.raises[phase])
    kit.unpack_blocks(bits, BLOCKS, observation)


@compiled
def state_from_observation(observation: Row, state: GameState) -> None:
    bits = kit.new_bits()
    kit.pack_blocks(observation, BLOCKS, bits)
    kit.read_shared(bits, SHARED, state)
    state.pack, state.shown = PACK, kit.get(bits, PUBLIC)
    state.phase = max(state.phase, FIRST_ROUND)  # it is an index, so it must not be NONE
    kit.get_each(bits, PAID, state.paid)
    for phase in range(len(PHASES)):
        state.checked[phase] = kit.get(bits, CHECKED[phase])
        state.raises[phase] = kit.get(bits, RAISES[phase])


@compiled
def holding(state: GameState, seat: int) -> tuple[int, int]:
    return 1, 0
