"""Duplicate matches: every shuffle is played once with the agent on each side."""

from collections.abc import Callable, Iterator

import numpy as np

from trickgym.agents.loading import AgentLike
from trickgym.agents.opponents import OpponentStepper
from trickgym.agents.players import Player
from trickgym.core.batch import Batch
from trickgym.core.game import MOST_TABLES, Game
from trickgym.core.game import game as find_game
from trickgym.engine.rng import Stream, check_seed, seeds
from trickgym.evaluation.recorder import Recorder
from trickgym.evaluation.result import Result
from trickgym.records.record import Record
from trickgym.support.arrays import States
from trickgym.support.errors import TrickgymError, whole_number

AGENT, OPPONENT = range(2)
DEFAULT_DEALS = 1_000
FEWEST_TABLES, MOST_TABLES_AT_ONCE = 256, 2_048  # a match starts small, so that slow agents show progress


def match_length(deals: int | None, games: int | None) -> tuple[str, int]:
    """What a match is played by, and its number of shuffles."""
    if deals is not None and games is not None:
        raise TrickgymError("give deals or games, not both")
    by, shuffles = ("games", games) if games is not None else ("deals", DEFAULT_DEALS if deals is None else deals)
    return by, whole_number(by, shuffles, 2, MOST_TABLES)


def evaluate(
    game: str | Game,
    agent: AgentLike,
    opponent: AgentLike = "rule",
    *,
    deals: int | None = None,
    games: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    any_options: bool = False,
    trusted: bool = False,
    progress: Callable[[int], object] | None = None,
    on_record: Callable[[Record], object] | None = None,
    **options: object,
) -> Result:
    """Play `agent` on one side against `opponent` on all the others, under rule `options`.

    `deals=N` plays N shuffles as one-deal games, and `games=N` plays whole games. A seed gives the same cards
    whoever plays. `progress` is called with each number of shuffles that has just been finished, and
    `on_record` with the record of every game, each shuffle's seatings together.
    """
    by, shuffles = match_length(deals, games)
    rules = find_game(game, **options)
    rules = rules.replace(max_deals=1) if by == "deals" else rules
    check_seed(seed)
    seed = int(seeds(None, Stream.EVALUATION)[0] >> 32) if seed is None else int(seed)
    players = [
        Player(who, rules, int(own_seed >> 32), deterministic=deterministic, any_options=any_options, trusted=trusted)
        for who, own_seed in zip((agent, opponent), seeds(seed, Stream.AGENTS, 2), strict=True)
    ]
    sides, scores, lengths = len(rules.sides), [], []
    style: dict[str, tuple[float, int]] = {}
    for states, seating in _play(rules, players, shuffles, seed, on_record):
        scores.append(states["score"][:, [side[0] for side in rules.sides]].reshape(-1, sides, sides))
        lengths.append(states["deals"].reshape(-1, sides).copy())
        for name, (values, counted) in rules.spec.functions["style"](states).items() if by == "deals" else ():
            own, (total, number) = counted & (seating == AGENT), style.get(name, (0.0, 0))
            style[name] = total + float(values[own].sum()), number + int(own.sum())
        if progress:
            progress(len(states) // sides)
    names = players[AGENT].name, players[OPPONENT].name
    return Result(rules.id, rules.options, *names, seed, by, np.concatenate(scores), np.concatenate(lengths), style)


def _play(
    game: Game, players: list[Player], shuffles: int, seed: int, on_record: Callable[[Record], object] | None
) -> Iterator[tuple[States, np.ndarray]]:
    """The finished games and their seatings, a few shuffles at a time, with each shuffle's seatings together."""
    decks, sides = seeds(seed, Stream.EVALUATION, shuffles), len(game.sides)
    seatings = np.full((sides, game.layout.seats), OPPONENT)
    for seating, side in zip(seatings, game.sides, strict=True):
        seating[list(side)] = AGENT
    tables = FEWEST_TABLES
    while len(decks):
        now, decks = np.split(decks, [tables // sides])
        states = game.new_states(len(now) * sides, 0)
        states["rng"][:, 0] = now.repeat(sides)
        stepper = OpponentStepper(Batch(game, states, autoreset=False), players, seed)
        stepper.seating[:] = np.tile(seatings, (len(now), 1))
        recorder = Recorder(stepper) if on_record else None
        stepper.reset()
        if on_record and recorder:
            for record in recorder.records():
                on_record(record)
        yield states, stepper.seating
        tables = min(2 * tables, MOST_TABLES_AT_ONCE)
