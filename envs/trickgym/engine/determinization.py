"""Determinization: dealing the cards that seat 0 cannot see, uniformly among all ways that agree with its view.

Places in the hands of seats with known voids are filled first, one at a time. `ways` counts, for each number
of cards left in each suit, the ways to fill the remaining such places, so each draw is weighted exactly and
none is rejected. All other places then take a plain shuffle.
"""

import numpy as np
from numpy.typing import NDArray

from trickgym.engine import game_api
from trickgym.engine.bits import count, has, nth
from trickgym.engine.cards import CARDS, RANKS, SUITS, whole_suit
from trickgym.engine.jit import compiled
from trickgym.engine.rng import Rng, below, uniform
from trickgym.engine.state import GameState
from trickgym.engine.tricks import unseen

Ways = NDArray[np.float64]  # of shape WAYS_SHAPE, indexed by how many cards of each suit are already placed
WAYS_SHAPE = (RANKS + 2,) * SUITS


@compiled
def _missing(view: GameState, seat: int) -> int:
    """How many cards of a seat's hand the observer cannot see."""
    return game_api.holding(view, seat)[0] - count(view.hand[seat])


@compiled
def _owner(view: GameState, place: int) -> int:
    """The seat with voids that the `place`-th restricted place belongs to; 0 once there are no more."""
    for seat in range(1, view.players):
        place -= _missing(view, seat) if view.voids[seat] else 0
        if place < 0:
            return seat
    return 0


@compiled
def count_ways(view: GameState, ways: Ways) -> bool:
    """Fill `ways` for `view`, and return whether any world agrees with it."""
    pool, restricted, wanted = unseen(view, 0), 0, 0
    for seat in range(1, view.players):
        if _missing(view, seat) < 0:
            return False
        restricted += _missing(view, seat) if view.voids[seat] else 0
        wanted += _missing(view, seat) + game_api.holding(view, seat)[1]
    if wanted > count(pool) or _missing(view, 0) != 0:
        return False
    for placed in range(restricted, -1, -1):
        _count_level(pool, placed, view.voids[_owner(view, placed)], placed == restricted, ways)
    return ways[0, 0, 0, 0] > 0


@compiled
def _count_level(pool: int, placed: int, voids: int, last: bool, ways: Ways) -> None:
    """Fill the entries of `ways` with `placed` cards placed, from those with one more."""
    clubs, diamonds = count(pool & whole_suit(0)), count(pool & whole_suit(1))
    hearts, spades = count(pool & whole_suit(2)), count(pool & whole_suit(3))
    for c in range(min(clubs, placed) + 1):
        for d in range(min(diamonds, placed - c) + 1):
            for h in range(max(placed - c - d - spades, 0), min(hearts, placed - c - d) + 1):
                s = placed - c - d - h
                total = 0.0
                for suit, left in enumerate((clubs - c, diamonds - d, hearts - h, spades - s)):
                    if left > 0 and not last and not has(voids, suit):
                        total += left * ways[c + (suit == 0), d + (suit == 1), h + (suit == 2), s + (suit == 3)]
                ways[c, d, h, s] = 1.0 if last else total


@compiled
def _pick_suit(pool: int, placed: int, voids: int, ways: Ways, rng: Rng) -> int:
    c, d = count(placed & whole_suit(0)), count(placed & whole_suit(1))
    h, s = count(placed & whole_suit(2)), count(placed & whole_suit(3))
    point, choice = uniform(rng) * ways[c, d, h, s], 0
    for suit in range(SUITS):
        left = count(pool & whole_suit(suit))
        if left > 0 and not has(voids, suit) and point >= 0:
            weight = left * ways[c + (suit == 0), d + (suit == 1), h + (suit == 2), s + (suit == 3)]
            choice = suit if weight > 0 else choice
            point -= weight
    return choice


@compiled
def pick(cards: int, n: int, rng: Rng) -> int:
    """A set of `n` of `cards`."""
    left = cards
    for _ in range(n):
        left &= ~(1 << nth(left, below(rng, count(left))))
    return cards & ~left


@compiled
def deal_hidden(world: GameState, ways: Ways, rng: Rng) -> None:
    """Turn a copy of a view that `count_ways` accepted into a whole game."""
    pool, placed = unseen(world, 0), 0
    for seat in range(1, world.players):
        for _ in range(_missing(world, seat) if world.voids[seat] else 0):
            suit = _pick_suit(pool & ~placed, placed, world.voids[seat], ways, rng)
            card = pick(pool & ~placed & whole_suit(suit), 1, rng)
            world.hand[seat] |= card
            placed |= card
    pool &= ~placed
    for seat in range(1, world.players):
        world.hand[seat] |= pick(pool, _missing(world, seat), rng)
        pool &= ~world.hand[seat]
        world.discards[seat] = pick(pool, game_api.holding(world, seat)[1], rng)
        pool &= ~world.discards[seat]
    restock(world, pool, rng)


@compiled
def restock(world: GameState, pool: int, rng: Rng) -> None:
    """Make `pool` the undealt cards, in a random order."""
    size = min(count(world.pack), CARDS)
    world.dealt = size - count(pool)
    for place in range(world.dealt, size):
        world.deck[place] = nth(pool, below(rng, size - place))
        pool &= ~(1 << world.deck[place])
