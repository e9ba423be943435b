"""What a seat sees in three-pot Okinawa."""

from trickgym.engine.bits import count, highest
from trickgym.engine.cards import FULL_PACK, HIGH, RANKS, SUITS
from trickgym.engine.features import (
    Row,
    get,
    get_each,
    new_bits,
    pack_blocks,
    put,
    put_each,
    put_each_byte,
    put_seat,
    unpack_blocks,
)
from trickgym.engine.jit import compiled
from trickgym.engine.layout import Layout
from trickgym.engine.options import MOST_DEALS
from trickgym.engine.state import GameState
from trickgym.engine.tricks import best_rival_score, restore_trick
from trickgym.engine.view import declare_shared, read_shared, write_shared
from trickgym.games.okinawa_pots.rules import (
    EXCHANGE,
    HAND_SIZE,
    HIGHEST_CAP,
    PHASES,
    POTS,
    SEATS,
    ante,
    pack,
    players_in,
)

LARGEST_POT = SEATS + (SEATS - 1) * HIGHEST_CAP

LAYOUT = Layout(SEATS)
SHARED = declare_shared(LAYOUT, PHASES, POTS, highest_score=POTS * LARGEST_POT * MOST_DEALS)
OUT = LAYOUT.cards("out", "Cards that are played, cut, discarded by this seat or not in the pack")
EXCHANGED = LAYOUT.steps("exchanged", "Cards that the seat has discarded", HAND_SIZE, each=True)
FOLDED = LAYOUT.flag("folded", "The seat has folded", each=True)
HAS_TRICK = LAYOUT.flag("has_trick", "The seat has taken a trick", each=True)
RIVALS = LAYOUT.steps("rivals", "Other players who have not folded", SEATS - 1)
BEHIND = LAYOUT.steps("behind", "Others who have yet to exchange, or to play to this trick", SEATS - 1)
POT_SIZE = LAYOUT.steps("pot_size", "Binary digits of the largest pot", 8)
RISK = LAYOUT.steps("risk", "What matching the largest pot costs, in eighths of it", 8)
SMALLER = tuple(LAYOUT.flag(f"smaller_{pot + 1}", f"Pot {pot + 1} is under ¾ of the largest") for pot in range(POTS))
LEAD = LAYOUT.steps("lead", "The seat's lead over its best rival, in largest pots up from −4", 8)
LOST_TRICKS = LAYOUT.flag("lost_tricks", 'The option `matching` is "lost_tricks"')
ANY_TRICK = LAYOUT.flag("any_trick", 'The option `fold` is "any_trick"')
ANTE_EVERY_DEAL = LAYOUT.flag("ante_every_deal", "The option")
SHOWN = LAYOUT.card_list("shown", "The cut card", 1)
DISCARDS = LAYOUT.card_list("discards", "The seat's own discards", HAND_SIZE)
PLAYED = LAYOUT.card_list("played", "Cards that the seat has played, the current trick included", HAND_SIZE, True)
CHIPS = tuple(LAYOUT.digits(f"pot_{pot + 1}", f"Chips in pot {pot + 1}", LARGEST_POT) for pot in range(POTS))
TAKERS = tuple(LAYOUT.seat(f"taker_{pot + 1}", f"Who took pot {pot + 1}") for pot in range(POTS))
POT_CAP = LAYOUT.digits("pot_cap", "The option", HIGHEST_CAP)
BLOCKS = LAYOUT.blocks


@compiled
def _places_to_dealer(state: GameState, seat: int) -> int:
    places = state.dealer - seat
    return places + state.players * (places < 0)


@compiled
def is_behind(state: GameState, seat: int) -> bool:
    """Whether `seat` has yet to finish its exchange, or to play to this trick."""
    to_exchange = _places_to_dealer(state, seat) <= _places_to_dealer(state, state.turn)
    to_play = state.folded[seat] | state.played[seat] & state.trick == 0
    return to_play & (to_exchange | (state.phase != EXCHANGE))


@compiled
def others_behind(state: GameState, seat: int) -> int:
    exchanging, playing = _places_to_dealer(state, state.turn) + 1, players_in(state) - count(state.trick)
    return (exchanging if state.phase == EXCHANGE else playing) - is_behind(state, seat)


@compiled
def observe(state: GameState, seat: int, observation: Row) -> None:
    bits = new_bits()
    write_shared(bits, SHARED, state, seat)
    put(bits, OUT, state.gone | state.shown | state.discards[seat] | FULL_PACK ^ state.pack)
    put_each_byte(bits, EXCHANGED, state, seat, state.exchanged)
    put_each_byte(bits, FOLDED, state, seat, state.folded)
    put_each_byte(bits, HAS_TRICK, state, seat, state.tricks)
    put(bits, RIVALS, players_in(state) - (not state.folded[seat]))
    put(bits, BEHIND, others_behind(state, seat))
    largest = max(state.pots[0], state.pots[1], state.pots[2], 1)
    put(bits, POT_SIZE, highest(largest) + 1)
    each_chip = 1.000001 / largest  # a little over, so that whole shares do not round down
    put(bits, RISK, int(8 * state.pot_cap * each_chip))
    for pot in range(POTS):
        put(bits, SMALLER[pot], 3 * largest - 4 * state.pots[pot])
        put(bits, CHIPS[pot], state.pots[pot])
        put_seat(bits, TAKERS[pot], state, seat, state.takers[pot])
    put(bits, LEAD, int((state.score[seat] - best_rival_score(state, seat)) * each_chip + 4.5))
    put(bits, LOST_TRICKS, state.matching)
    put(bits, ANY_TRICK, state.fold)
    put(bits, ANTE_EVERY_DEAL, state.ante_every_deal)
    put(bits, SHOWN, state.shown)
    put(bits, DISCARDS, state.discards[seat])
    put_each(bits, PLAYED, state, seat, state.played)
    put(bits, POT_CAP, state.pot_cap)
    unpack_blocks(bits, BLOCKS, observation)


@compiled
def state_from_observation(observation: Row, state: GameState) -> None:
    bits = new_bits()
    pack_blocks(observation, BLOCKS, bits)
    read_shared(bits, SHARED, state)
    get_each(bits, EXCHANGED, state.exchanged)
    get_each(bits, FOLDED, state.folded)
    for pot in range(POTS):
        state.pots[pot], state.takers[pot] = get(bits, CHIPS[pot]), get(bits, TAKERS[pot])
    state.matching, state.fold = get(bits, LOST_TRICKS), get(bits, ANY_TRICK)
    state.ante_every_deal, state.pot_cap = get(bits, ANTE_EVERY_DEAL), get(bits, POT_CAP)
    for pot in range(POTS):
        state.matched[pot] = state.pots[pot] - ante(state) * state.players
    state.shown, state.discards[0] = get(bits, SHOWN), get(bits, DISCARDS)
    get_each(bits, PLAYED, state.played)
    absent = get(bits, OUT) & ~(state.shown | state.discards[0])
    for seat in range(SEATS):
        absent &= ~state.played[seat]
    state.ranks = max(RANKS - count(absent) // SUITS, 2)
    state.pack, state.ranking = pack(state), HIGH
    restore_trick(state)


@compiled
def holding(state: GameState, seat: int) -> tuple[int, int]:
    yet_to_draw = state.exchanged[seat] if state.phase == EXCHANGE and seat == state.turn else 0
    return HAND_SIZE - count(state.played[seat]) - yet_to_draw, int(state.exchanged[seat])
