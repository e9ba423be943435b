"""`check_game`, and its checks of the rules."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from trickgym.core import kernels, registry
from trickgym.core.batch import Batch, Step
from trickgym.core.checks import views
from trickgym.core.checks.faults import Fault, action_names, card_names, fault_where, position
from trickgym.core.game import Game, make_batch
from trickgym.engine.cards import CARDS, cards_in
from trickgym.engine.options import RAW, Option, Value
from trickgym.engine.spec import Spec
from trickgym.support.arrays import Ints, Rows, States
from trickgym.support.errors import TrickgymError, whole_number

TABLES, DEALS = 16, 3
BOT_SHARE = 0.5  # of the moves; the rest are random


def check_game(game: Spec | str, *, games: int = TABLES, seed: int = 0) -> None:
    """Play `games` games under the defaults, and under each option's other values. Raise a `TrickgymError` that names
    the first fault, with the seat, the move and the values, and gives the deal and its moves.

    It checks that cards are conserved, that nothing hidden reaches a seat or the rule bot, and that an observation
    turns back into a state that looks and plays the same. It also checks what matches and training rely on: that
    scores and rewards follow from `points`, that partners get the same points, and that a new game owes nothing to
    the one before it. A `Spec` is registered first.
    """
    if isinstance(game, Spec):
        registry.register(game)
    default = Game(game.name if isinstance(game, Spec) else game, {})
    tables, seed = whole_number("games", games, 1, 100_000), whole_number("seed", seed, 0, 2**64 - 1)
    for rules in _variants(default):
        batch = make_batch(rules, tables, seed, autoreset=False)
        try:
            fault = next(_declarations(rules), None) or next(_play(batch, seed), None)
        except (NumbaError, KeyError) as error:  # Numba raises the latter for an unknown member
            raise TrickgymError(f"the game {rules.name} does not compile: {type(error).__name__}: {error}") from error
        except TrickgymError:
            raise
        except ValueError as error:  # as for a deal with more than max_moves
            raise TrickgymError(f"{rules!r} fails its check: {error}") from error
        if fault:
            lines = [f"{rules!r} fails its check: it is not so that {fault.claim}.", f"Here {fault.values}."]
            if fault.table is not None:
                lines.append(f"That is {position(rules, batch.states.view(np.recarray)[fault.table])}")
            raise TrickgymError("\n".join(lines))


def values_of(option: Option) -> list[Value]:
    """All of an option's values, if there are few; or else the least, the default and the most."""
    if isinstance(option.default, bool) or option.words:
        return list(option.words or (False, True))
    low, high = option.span
    return list(range(low, high + 1)) if high - low < 10 else [low, option.default, high]


def _variants(default: Game) -> list[Game]:
    short = default.replace(max_deals=DEALS)
    found = [short, default.replace(max_deals=1)]
    for option in default.spec.rules.OPTIONS:
        for value in values_of(option) if option.name != "max_deals" else ():
            with suppress(TrickgymError):  # it may not go with the other defaults
                found.append(short.replace(**{option.name: value}))
    return list(dict.fromkeys(found))


def _declarations(game: Game) -> Iterator[Fault]:
    names = [name.casefold() for name in game.action_names]
    for name in [name for name in names if names.count(name) > 1][:1]:
        claim = "each call has a name of its own, which is no card's: records store moves by name"
        yield Fault(claim, values=f"two moves are called {name!r}")
    if not game.scale > 0:
        yield Fault("scale is above 0, even before the cards are dealt", values=f"it is {game.scale}")


def _play(batch: Batch, seed: int) -> Iterator[Fault]:
    """A fault's table is one of `batch`, which is left as it was when the fault showed."""
    game, tables, rng = batch.game, len(batch), np.random.default_rng(seed)
    steps, moves = [out := batch.reset()], []
    while not out.done.all():
        yield from broken_invariants(batch, out)
        yield from _stakes(game, batch.states)
        before = batch.states.copy()
        advice = views.advice(game, batch.states)
        batch.observe()
        yield from _changes("observe, legal and the rule bot leave the state as it is", before, batch.states)
        yield from _legality(game, advice, out)
        yield from views.leaks(batch, rng)
        yield from views.round_trip(batch)
        yield from views.knowledge(batch, int(rng.choice(np.flatnonzero(~out.done))), int(rng.integers(game.players)))
        yield from _dealing_again(game, before)
        yield from _words(game, before, out.action_mask)
        at_random = (rng.random(out.action_mask.shape) * out.action_mask).argmax(axis=1)
        moves.append(np.where(rng.random(tables) < BOT_SHARE, advice, at_random))
        yield from _scoring(game, before, moves[-1])
        steps.append(out := batch.step(moves[-1]))
    yield from _words(game, batch.states, out.action_mask)
    yield from _texts(game, batch.states)
    yield from _same_again(steps[0], batch.reset(seed))
    for first, actions in zip(steps[1:], moves, strict=True):
        yield from _same_again(first, batch.step(actions))


def _legality(game: Game, advice: Ints, out: Step) -> Iterator[Fault]:
    is_legal = (out.action_mask * (np.arange(game.num_actions) == advice[:, None])).any(axis=1)
    yield from fault_where(
        ~is_legal & ~out.done,
        "the rule bot's move is legal",
        lambda table: f"it plays {game.name_action(advice[table])}, not {action_names(game, out.action_mask[table])}",
    )


def _same_again(first: Step, again: Step) -> Iterator[Fault]:
    claim = "a new game owes nothing to the one before it: deal must reset each of the game's own members"
    for name in Step._fields:
        one, other = getattr(first, name), getattr(again, name)
        for table in np.argwhere(one != other)[:1, 0].tolist():
            yield Fault(claim, table, f"the same seed and moves give another {name}: {one[table]}, then {other[table]}")


def _stakes(game: Game, states: States) -> Iterator[Fault]:
    stakes = game.spec.stake(states) if game.spec.stake else np.ones(len(states))
    if np.shape(stakes) != states.shape or not np.all(np.isfinite(stakes) & (stakes > 0)):
        yield Fault("stake gives a number above 0 for each state: training divides by it", values=f"it gives {stakes}")


def _dealing_again(game: Game, states: States) -> Iterator[Fault]:
    """A chosen deck, OpenSpiel and the exact tools all deal again before the first move."""
    kernels.redeal[game.spec](again := states.copy(), np.flatnonzero(states["moves"] == 0))
    if np.array_equal(states["rng"], again["rng"]):
        yield from _changes("dealing again from the same deck gives the same state", states, again)


def _scoring(game: Game, before: States, actions: Ints) -> Iterator[Fault]:
    """Make the moves as if in a last deal, so that no next deal wipes out the points."""
    before["max_deals"] = before["deals"] + 1
    out = Batch(game, after := before.copy(), autoreset=False).step(actions)
    has_ended = after["over"] & ~before["over"]
    points, gains = after["points"][:, : game.players] * has_ended[:, None], after["score"] - before["score"]

    def values(table: int) -> str:
        move = f"seat {before['turn'][table]} goes on to play {game.name_action(actions[table])}"
        changes = f"the scores change by {gains[table, : game.players]} and deals by {deals[table]}"
        return f"{move}, after which the points are {points[table]}, and {changes}"

    kept = ("players", "pack", *game.options)
    yield from _changes("a move leaves the options and the pack alone", before, after, kept)
    deals, bound = after["deals"] - before["deals"], game.spec.rules.most_points(game.options)
    wrong = {
        "the rules leave score alone, and set points when a deal ends: matches read one and training the other": (
            gains[:, : game.players] != points
        ).any(axis=1),
        "the rules leave deals and over alone: apply returns True to end a deal, and is_over ends the game": (
            (deals != has_ended) | (out.deal_done != has_ended)
        ),
        "the points of a deal add up to zero, as zero_sum declares": points.sum(axis=1) * bool(game.spec.zero_sum) != 0,
        f"most_points is a bound: it is {bound}": np.abs(points).max(axis=1) > bound,
    }
    for side in game.sides:
        claim = f"partners get the same points: seats {side[0]} and {side[-1]} do not, and a match reads only one"
        wrong[claim] = points[:, side[0]] != points[:, side[-1]]
    for claim, tables in wrong.items():
        yield from fault_where(tables, claim, values)


def _changes(claim: str, before: States, after: States, members: Iterable[str] = ()) -> Iterator[Fault]:
    for member in members or before.dtype.names or ():
        for table in np.argwhere(before[member] != after[member])[:1, 0].tolist():
            yield Fault(f"{claim}: see {member}", table, f"{before[member][table]} becomes {after[member][table]}")


def _words(game: Game, states: States, masks: Rows) -> Iterator[Fault]:
    """Ask one table for all the optional words, as the terminal and the browser would."""
    state, functions = states.view(np.recarray)[0], game.spec.functions
    calls = np.flatnonzero(masks[0, CARDS:]).tolist()
    asked: list[tuple[Any, ...]] = [(name, call) for name in ("call_name", "call_stake") for call in calls]
    asked += [
        (name, 0) for name in (("account", "events", "shows_hand") if state.over else ("points_so_far", "is_out"))
    ]
    asked += [("conclusion",)] if state.over else [("prompt",), ("cards_at_once",)]
    for name, *arguments in [("tally", 0), ("higher_in_suit", cards_in(state.pack)[-1]), *asked]:
        try:
            functions[name](state, *arguments)
        except Exception as error:
            yield Fault(f"Python can call {name}", 0, f"it raises {error!r}")


def _texts(game: Game, finished: States) -> Iterator[Fault]:
    for table, state in enumerate(finished.view(np.recarray)):
        lines = game.spec.functions["explain"](state)
        if not all(isinstance(line, str) for line in lines):
            yield Fault("explain gives a list of strings", table, f"it gives {lines!r}")
    for name, arrays in game.spec.functions["style"](finished).items():
        if (shapes := [np.shape(array) for array in arrays]) != [finished["points"].shape] * 2:
            claim = f"style gives values and flags that are each deals × seats: see {name}"
            yield Fault(claim, values=f"their shapes are {shapes}")


def broken_invariants(batch: Batch, out: Step) -> list[Fault]:
    """Those that do not hold after a step."""
    states = batch.states
    places = np.hstack([states["hand"], states["played"], states["discards"], _undealt(states)[:, None]])
    everywhere = np.bitwise_or.reduce(places, axis=1)
    playable = out.action_mask[:, :CARDS].astype(np.int64) @ (1 << np.arange(CARDS))
    seated = (states["turn"] >= 0) & (states["turn"] < states["players"])
    held = states["hand"][np.arange(len(states)), states["turn"] * seated]

    def misplaced(table: int) -> str:
        twice = sum(1 << card for card in range(CARDS) if (places[table] >> card & 1).sum() > 1)
        lost = states["pack"][table] ^ (everywhere[table] | states["shown"][table])
        return f"{card_names(twice)} is in two places, and {card_names(lost)} is lost or is not of the pack"

    def moves(table: int) -> str:
        return f"the hand is {card_names(held[table])}, and {action_names(batch.game, out.action_mask[table])} is legal"

    def members(table: int) -> str:
        numbers = ", ".join(f"{name} is {states[name][table]}" for name in ("turn", "dealer", "deals"))
        return f"{numbers}, the highest feature is {out.observation[table].max()}, and it pays {out.rewards[table]}"

    is_conserved = (places.sum(axis=1) == everywhere) & (everywhere | states["shown"] == states["pack"])
    invariants = [
        ("every card is in one place", is_conserved, misplaced),
        ("a game in progress has a legal move", out.action_mask.any(axis=1) == ~states["over"], moves),
        ("the seat to move is at the table", seated, members),
        ("the dealer is at the table", (states["dealer"] >= 0) & (states["dealer"] < states["players"]), members),
        ("only held cards are legal", playable & ~held == 0, moves),
        ("features are 0 or 1", np.bitwise_or.reduce(out.observation, axis=1) == 1, members),
        ("rewards sum to zero", (np.abs(out.rewards.sum(axis=1)) < 1e-6) | (states["reward"] == RAW), members),
        ("rewards come at the end of a deal", out.deal_done | ~out.rewards.any(axis=1), members),
        ("the deal limit holds", states["deals"] + ~states["over"] <= states["max_deals"], members),
    ]
    return [fault for claim, holds, values in invariants for fault in fault_where(~holds, claim, values)]


def _undealt(states: States) -> Ints:
    place = np.arange(CARDS)
    left = (place >= states["dealt"][:, None]) & (place < np.bitwise_count(states["pack"])[:, None])
    return (left << states["deck"].astype(np.int64)).sum(axis=1)
