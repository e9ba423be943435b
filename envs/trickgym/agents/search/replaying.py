"""Playing a deal's moves again from its start, with other hidden cards.

A game says only how to deal forwards. So one run with stand-in cards first finds out which places of the deck reach
each seat, and when. Any world can then be stacked into a deck that lets every seat play what it did.
"""

import math
from typing import NamedTuple

import numpy as np

from trickgym.core.game import Game
from trickgym.engine import flow, game_api
from trickgym.engine.bits import count, has, lowest
from trickgym.engine.cards import CARDS
from trickgym.engine.determinization import WAYS_SHAPE, Ways, count_ways, deal_hidden, pick
from trickgym.engine.jit import Kernel, compiled
from trickgym.engine.rng import Rng
from trickgym.engine.state import GameState
from trickgym.support.arrays import Floats, Ints, Rows, States

FACE_DOWN = -1  # as an action: another seat's discard


class Course(NamedTuple):
    """A deal's moves so far, and how its cards were dealt. Sets of places in the deck are bit sets."""

    seats: Ints
    actions: Ints
    dealt: Ints  # before each move: how many cards had left the deck
    held: Ints  # and how many the seat had
    places: Ints  # those that went to each seat unseen, and last those that were shown


@compiled
def _lay(state: GameState, cards: int, places: int, rng: Rng) -> int:
    """Put `cards` at random among `places` of the deck, and return the places that are left."""
    while cards and places:
        place = pick(places, 1, rng)
        state.deck[lowest(place)] = lowest(cards)
        cards, places = cards & cards - 1, places ^ place
    return places


@compiled
def _note_dealt(state: GameState, first: int, places: Ints) -> None:
    for place in range(first, state.dealt):
        for seat in range(state.players):
            places[seat] |= (has(state.hand[seat], state.deck[place]) << place) & ~places[-1]


@compiled
def _may_force(state: GameState, seat: int, action: int) -> bool:
    """Whether the rules can take the move. Any card will do where some card is legal."""
    return state.turn == seat and (game_api.legal(state)[0] != 0 if action < CARDS else flow.is_legal(state, action))


@Kernel
def _trace(states: States, course: Course, rng: Rng) -> bool:
    state, shown, places = states[0], states[0].shown, course.places
    flow.shuffle(state)
    flow.start_deal(state)
    for place in range(state.dealt):
        places[-1] |= has(state.shown, state.deck[place]) << place
    _lay(
        state,
        state.pack & ~shown,
        _lay(state, shown, places[-1], rng) | (1 << count(state.pack)) - 1 & ~places[-1],
        rng,
    )
    flow.start_deal(state)
    _note_dealt(state, 0, places)
    for move, seat in enumerate(course.seats):
        action, hand = course.actions[move], state.hand[seat]
        course.dealt[move], course.held[move] = state.dealt, count(hand)
        if not _may_force(state, seat, action) or (action < CARDS and not hand):
            return False
        action = lowest(hand) if action == FACE_DOWN else action
        if action < CARDS and not has(hand, action):
            state.hand[seat] = hand & hand - 1 | 1 << action
        if flow.move(state, action):
            return False
        _note_dealt(state, course.dealt[move], places)
    return True


@compiled
def _stack(world: GameState, course: Course, rng: Rng) -> None:
    """Give each card that a seat has shown a place that reached the seat in time, and its other cards the rest."""
    _lay(world, world.shown, course.places[-1], rng)
    for seat in range(world.players):
        places, others = course.places[seat], (world.hand[seat] | world.discards[seat]) & ~world.shown
        for move, action in enumerate(course.actions):
            if course.seats[move] == seat and 0 <= action < CARDS and not has(world.shown, action):
                in_time = places & (1 << course.dealt[move]) - 1
                places, others = places ^ in_time | _lay(world, 1 << action, in_time, rng), others & ~(1 << action)
        _lay(world, others, places, rng)


@Kernel
def _deal_again(views: States, course: Course, ways: Ways, rng: Rng, worlds: States) -> bool:
    view = views[0]
    for seat in range(1, view.players):
        view.voids[seat] *= game_api.holding(view, seat)[1] == 0  # which cards it discards is yet to be seen
    if not count_ways(view, ways):
        return False
    for index in range(len(worlds)):
        worlds[index] = view
        deal_hidden(worlds[index], ways, rng)
        _stack(worlds[index], course, rng)
        flow.start_deal(worlds[index])
    return True


@Kernel
def _replay(worlds: States, course: Course, first: int, stop: int, discards: Ints, log_likelihoods: Floats) -> None:
    for index, world in enumerate(worlds):
        for move in range(first, stop):
            seat, action = course.seats[move], course.actions[move]
            action = discards[index] if action == FACE_DOWN else action
            if not flow.is_legal(world, action):
                log_likelihoods[index, seat] = -math.inf
            if not _may_force(world, seat, action) or flow.move(world, action):
                for each in range(log_likelihoods.shape[1]):
                    log_likelihoods[index, each] = -math.inf
                break


def course_of(game: Game, view: States, observation: Rows, rng: Rng) -> Course | None:
    """None if the observation has no history that leads from the start of its deal."""
    if len(observation) == game.observation_size:
        return None
    seats, actions = game.history(observation)
    seats, actions = seats[seats >= 0], actions[seats >= 0]
    is_hidden = (actions == game.num_actions) & (seats != 0)
    if (seats >= view["players"]).any() or (actions[~is_hidden] >= game.num_actions).any():
        return None
    places = np.zeros(game.layout.seats + 1, np.int64)
    course = Course(seats, np.where(is_hidden, FACE_DOWN, actions), np.zeros_like(seats), np.zeros_like(seats), places)
    return course if _trace[game.spec](view.copy(), course, rng) else None


def deal_again(game: Game, view: States, course: Course, n: int, rng: Rng) -> States:
    """`n` starts of the deal, uniformly among those that hold the cards which the view has seen."""
    worlds = np.zeros(n, view.dtype)
    if not _deal_again[game.spec](view.copy(), course, np.empty(WAYS_SHAPE), rng, worlds):
        raise game.impossible()
    return worlds


def replay(game: Game, worlds: States, course: Course, moves: range, discards: Ints, log_likelihoods: Floats) -> None:
    """Make `moves` in every world, with its own card for one that is face down. An illegal move's seat gets −∞."""
    _replay[game.spec](worlds, course, moves.start, moves.stop, discards, log_likelihoods)
