"""The game state: one element of a NumPy structured array. Copying it copies the game, random numbers included."""

from typing import Any

import numpy as np

from trickgym.engine.cards import CARDS

GameState = Any  # of a game's dtype, with its fields as attributes
Style = dict[str, tuple[np.ndarray, np.ndarray]]  # by name: (deals × seats) values, and which of them count
Member = tuple[str, str] | tuple[str, str, int]


def state_dtype(seats: int, max_moves: int, own: list[Member]) -> np.dtype:
    """The dtype of a game for up to `seats` players: the members that all games share, and its `own`.

    Each rule option is a member of the same name. Sets of cards, suits or seats are bit sets. Single numbers
    are all int64, because Numba compiles a function again for each width of argument.
    """
    shared: list[Member] = [
        # The game
        ("rng", "u8", 1),  # shuffles alone draw on it, so a seed gives the same cards whoever plays
        ("players", "i8"),
        ("reward", "i8"),
        ("max_deals", "i8"),
        ("deals", "i8"),  # how many are finished
        ("over", "?"),
        ("score", "i8", seats),
        # The deal
        ("dealer", "i8"),
        ("turn", "i8"),
        ("phase", "i8"),
        ("trump", "i8"),
        ("ranking", "i8"),
        ("pack", "i8"),  # the cards in use
        ("deck", "i1", CARDS),  # the pack, top first
        ("dealt", "i8"),  # how many cards have left the deck
        ("shown", "i8"),  # cards that were turned up for all to see
        ("gone", "i8"),  # cards that anybody has played
        ("hand", "i8", seats),
        ("played", "i8", seats),
        ("discards", "i8", seats),
        ("voids", "i1", seats),  # suits that a seat has shown that it lacks
        ("tricks", "i1", seats),
        ("points", "i8", seats),  # set when the deal ends
        ("moves", "i8"),
        ("move_seat", "i1", max_moves),
        ("move_action", "i1", max_moves),
        # The trick
        ("trick", "i8"),
        ("led", "i8"),  # the suit
        ("winner", "i8"),  # who is winning it so far
        ("beaters", "i8"),  # the cards that would take the lead in it
    ]
    widest_first = sorted(shared + own, key=lambda member: -np.dtype(member[1]).itemsize)
    return np.dtype([(name, kind, tuple(shape)) for name, kind, *shape in widest_first], align=True)
