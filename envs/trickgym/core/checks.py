"""What must hold in every game, checked by playing it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numba.core.errors import NumbaError

from trickgym.core import kernels, registry
from trickgym.core.batch import Batch, Step
from trickgym.core.game import Game, make_batch
from trickgym.engine.cards import CARDS, cards_in
from trickgym.engine.options import RAW, Option, Value
from trickgym.engine.spec import Spec
from trickgym.support.arrays import Ints, States
from trickgym.support.errors import TrickgymError, whole_number

TABLES, DEALS = 16, 3
BOT_SHARE = 0.5  # of the moves; the rest are random


def check_game(game: Spec | str, *, games: int = TABLES, seed: int = 0) -> None:
    """Play `games` games under the defaults, and under each option's other values. Raise a `TrickgymError` that names
    the first fault.

    It checks that cards are conserved, that nothing hidden reaches a seat or the rule bot, and that an observation
    turns back into a state that looks and plays the same. A `Spec` is registered first.
    """
    if isinstance(game, Spec):
        registry.register(game)
    default = Game(game.name if isinstance(game, Spec) else game, {})
    for rules in _settings(default):
        try:
            fault = next(_play(rules, whole_number("games", games, 1, 100_000), seed), None)
        except (NumbaError, KeyError) as error:  # Numba raises the latter for an unknown member
            raise TrickgymError(f"the game {rules.name} does not compile: {type(error).__name__}: {error}") from error
        if fault:
            raise TrickgymError(f"{rules!r} fails its check: it is not so that {fault}")


def values_of(option: Option) -> list[Value]:
    """All of an option's values, if there are few; or else the least, the default and the most."""
    if isinstance(option.default, bool) or option.words:
        return list(option.words or (False, True))
    low, high = option.span
    return list(range(low, high + 1)) if high - low < 10 else [low, option.default, high]


def _settings(default: Game) -> list[Game]:
    short = default.replace(max_deals=DEALS)
    found = [short, default.replace(max_deals=1)]
    for option in default.spec.rules.OPTIONS:
        for value in values_of(option) if option.name != "max_deals" else ():
            with suppress(TrickgymError):  # it may not go with the other defaults
                found.append(short.replace(**{option.name: value}))
    return list(dict.fromkeys(found))


def _play(game: Game, tables: int, seed: int) -> Iterator[str]:
    batch, rng = make_batch(game, tables, seed, autoreset=False), np.random.default_rng(seed)
    out = batch.reset()
    while not out.done.all():
        advice, table = _advice(game, batch.states), rng.choice(np.flatnonzero(~out.done))
        yield from broken_invariants(batch, out)
        if not all(
            out.done[row] or action in np.flatnonzero(out.action_mask[row]) for row, action in enumerate(advice)
        ):
            yield "the rule bot's move is legal"
        yield from _leaks(batch, rng)
        yield from _round_trip(batch, table, int(rng.integers(game.players)))
        at_random = (rng.random(out.action_mask.shape) * out.action_mask).argmax(axis=1)
        out = batch.step(np.where(rng.random(tables) < BOT_SHARE, advice, at_random))
        points, bound = np.abs(batch.states["points"]).max(), game.spec.rules.most_points(game.options)
        if points > bound:
            yield f"most_points is a bound: it is {bound}, and a seat gained or lost {points}"
    for state in batch.states.view(np.recarray):
        if not all(isinstance(line, str) for line in game.spec.text.explain(state)):
            yield "explain gives a list of strings"


def broken_invariants(batch: Batch, out: Step) -> list[str]:
    """Those that do not hold after a step."""
    states = batch.states
    places = np.hstack([states["hand"], states["played"], states["discards"], _undealt(states)[:, None]])
    everywhere = np.bitwise_or.reduce(places, axis=1)
    playable = out.action_mask[:, :CARDS].astype(np.int64) @ (1 << np.arange(CARDS))
    seated = (states["turn"] >= 0) & (states["turn"] < states["players"])
    invariants = {
        "every card is in one place": (places.sum(axis=1) == everywhere)
        & (everywhere | states["shown"] == states["pack"]),
        "a game in progress has a legal move": out.action_mask.any(axis=1) == ~states["over"],
        "the seat to move is at the table": seated,
        "only held cards are legal": playable & ~states["hand"][np.arange(len(states)), states["turn"] * seated] == 0,
        "features are 0 or 1": np.bitwise_or.reduce(out.observation, axis=None) == 1,
        "rewards sum to zero": (np.abs(out.rewards.sum(axis=1)) < 1e-6) | (states["reward"] == RAW),
        "rewards come at the end of a deal": out.deal_done | ~out.rewards.any(axis=1),
        "the deal limit holds": states["deals"] + ~states["over"] <= states["max_deals"],
    }
    return [invariant for invariant, holds in invariants.items() if not np.all(holds)]


def _undealt(states: States) -> Ints:
    place = np.arange(CARDS)
    left = (place >= states["dealt"][:, None]) & (place < np.bitwise_count(states["pack"])[:, None])
    return (left << states["deck"].astype(np.int64)).sum(axis=1)


def _advice(game: Game, states: States) -> Ints:
    kernels.advise[game.spec](states, actions := np.empty(len(states), np.int64))
    return actions


def _leaks(batch: Batch, rng: np.random.Generator) -> Iterator[str]:
    """Shuffle all the cards that a seat cannot see, and look for a difference."""
    game, states, tables = batch.game, batch.states, np.arange(len(batch))
    seats = np.where(rng.random(len(batch)) < 0.5, states["turn"], rng.integers(game.players, size=len(batch)))
    twin = Batch(game, states.copy())
    for state, seat in zip(twin.states, seats, strict=True):
        hidden = cards_in(
            state["pack"] & ~(state["hand"][seat] | state["discards"][seat] | state["gone"] | state["shown"])
        )
        swap = np.arange(CARDS)
        swap[hidden] = rng.permutation(hidden)
        state["deck"][:] = swap[state["deck"]]
        for member in ("hand", "discards"):
            state[member][:] = (state[member][:, None] >> np.arange(CARDS) & 1) @ (1 << swap)
    differs = (batch.observe_seats(tables, seats) != twin.observe_seats(tables, seats)).any(axis=0)
    if differs.any():
        yield f"an observation hides the cards that its seat cannot see: see {_fields(game, differs)}"
    to_move = seats == states["turn"]
    if (batch.observe().action_mask != twin.observe().action_mask)[to_move].any():
        yield "the legal moves depend only on what the seat to move can see"
    if (_advice(game, states) != _advice(game, twin.states))[to_move].any():
        yield "the rule bot uses only what its seat can see"
    text, pieces = game.spec.text, game.spec.functions["pieces"]
    told = [
        (text.describe(state), pieces(state), [text.describe_seat(state, seat) for seat in range(game.players)])
        for state in (own.states.view(np.recarray)[0] for own in (batch, twin))
    ]
    if told[0] != told[1]:
        yield "describe, describe_seat and pieces tell only what everybody can see"


def _round_trip(batch: Batch, table: int, seat: int) -> Iterator[str]:
    game, out = batch.game, batch.observe()
    views = game.new_states(len(batch), 0)
    kernels.states_from_observations[game.spec](out.observation, views)
    again = np.empty_like(out.observation), np.empty_like(out.action_mask)
    for row in range(len(views)):
        kernels.observe_one[game.spec](views[row : row + 1], 0, again[0][row], again[1][row])
    if (differs := (again[0] != out.observation).any(axis=0)).any():
        yield f"state_from_observation restores all that observe writes: see {_fields(game, differs)}"
    if (again[1] != out.action_mask).any():
        yield "state_from_observation restores all that the legal moves depend on"
    if (_advice(game, views) != _advice(game, batch.states)).any():
        yield "state_from_observation restores all that the rule bot reads"
    try:
        world = game.sample_worlds(batch.observe_seats([table], [seat])[0], 1, 0).states[0]
    except TrickgymError:
        yield "every observation has a world that agrees with it: see holding and state_from_observation"
        return
    sizes = np.bitwise_count(batch.states["hand"][table, : game.players])
    if (np.bitwise_count(world["hand"][: game.players]) != np.roll(sizes, -seat)).any():
        yield "holding gives the number of cards in each hand"


def _fields(game: Game, features: np.ndarray) -> str:
    return ", ".join(name for name in game.layout.entries if features[game.layout.positions(name)].any())
