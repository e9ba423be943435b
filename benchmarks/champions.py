"""The champions against `rule` and `search`, and whether their calls follow the cards."""

import argparse
import time

import numpy as np

import trickgym
from simple_strategies import FIXED_CHANGES
from timing import BUILT_IN, figure, machine
from trickgym.games.chamberlain import bot as chamberlain
from trickgym.games.okinawa import bot as okinawa
from trickgym_app.tables import print_table

SEED = 20_262  # used for nothing but these figures
DEALS, GAMES = 10_000, 1_000
SEARCH_DEALS = {"okinawa": 15_000, "chamberlain": 600, "okinawa_pots": 3_000}
TABLES, FIFTHS = 20_000, 5


def against_rule(name: str) -> None:
    rows = []
    for game in trickgym.load_agent("champion", name).checkpoint.settings:
        shown = ", ".join(f"{key}={game.options[key]}" for key in ("players", "trick_points") if key in game.options)
        deals = trickgym.evaluate(game, "champion", "rule", deals=DEALS, seed=SEED)
        games = trickgym.evaluate(game, "champion", "rule", games=GAMES * (10 if game.spec.stake else 1), seed=SEED)
        wins = f"{games.win_rate:.1%} of {games.shuffles:,}"
        rows.append([shown, figure(deals.interval), figure(games.interval), wins])
    print_table(f"{name}: alone against rule", ("", f"{DEALS:,} deals", "whole games", "wins"), rows)


def microseconds_a_move(name: str) -> list[float]:
    """The champion's and search's, on one thread, on the same positions from all through a deal."""
    agents = [trickgym.load_agent(agent, name, SEED) for agent in ("champion", "search")]
    agents[1].threads = 1
    batch, seen = trickgym.make_batch(name, 32, SEED, skip_forced=True), []
    out = batch.reset()
    for _ in range(64):
        seen.append((out.observation, out.action_mask))
        out = batch.step(agents[0].act_batch(*seen[-1]))
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    times = []
    for agent in agents:
        agent.act_batch(*seen[0])  # compile
        start = time.process_time()
        agent.act_batch(observations, masks)
        times.append(1e6 * (time.process_time() - start) / len(masks))
    return times


def against_search(name: str) -> None:
    deals, rows = SEARCH_DEALS[name], []
    matches = [("champion", "search", deals), ("champion", "search:256", deals // 3)]
    matches += [("search", "champion", deals)] if len(trickgym.game(name).sides) > 2 else []
    for agent, opponent, size in matches:
        result = trickgym.evaluate(name, agent, opponent, deals=size, seed=SEED)
        rows.append([f"{agent} alone against {opponent}", f"{size:,}", figure(result.interval)])
    print_table(f"{name}: against search", ("", "deals", "points a deal"), rows)


def time_a_move(name: str) -> None:
    ours, theirs = microseconds_a_move(name)
    print(f"{name}: a move in a batch takes {ours:.1f} µs, and search's {theirs:.0f} µs ({machine()})")


def strength(name: str, hands: np.ndarray, states: np.ndarray) -> np.ndarray:
    """For each table and seat: the rule bot's count of tricks, or in `okinawa_pots` the trumps' ranks added up."""
    suits, trump = hands.reshape(*hands.shape[:2], 4, 13), np.eye(4)[states["trump"]][:, None]
    if name == "okinawa":
        return (suits @ okinawa.SIDE_TRICKS).sum(2) + (
            suits @ np.subtract(okinawa.TRUMP_TRICKS, okinawa.SIDE_TRICKS)
        ).max(2)
    if name == "chamberlain":
        low, high = (
            (own @ chamberlain.TRUMP_TRICKS * trump + own @ chamberlain.SIDE_TRICKS * (1 - trump)).sum(2)
            for own in (suits, suits[..., ::-1])
        )
        return np.maximum(low, high)
    return (suits @ np.arange(2, 15) * trump).sum(2)


def calls_by_strength(name: str, tables: int = TABLES) -> dict[str, list[float]]:
    """Means for each fifth of hands, weakest first, in deals between champions."""
    batch = trickgym.make_batch(name, tables, SEED, autoreset=False, max_deals=1)
    agent, out, states = trickgym.load_agent("champion", name, SEED), batch.reset(), batch.states
    hands = batch.hands()
    while not out.done.all():
        out = batch.step(agent.act_batch(out.observation, out.action_mask))
    order = strength(name, hands, states).argsort(axis=None, kind="stable")
    if name == "okinawa_pots":
        figures = {"stays in": (states["folded"][:, :4] == 0, True)}
    else:
        holds = np.arange(4) == states["bidder" if name == "okinawa" else "holder"][:, None]
        said = np.maximum(states["first_bids"], states["second_bids"]) if name == "okinawa" else states["announced"] - 1
        figures = {
            "its highest call": (said, True),
            "holds the contract": (holds, True),
            "its contract then": (states["bid"][:, None], holds),
        }
    means = {}
    for label, pair in figures.items():
        values, counted = (np.broadcast_to(array, (tables, 4)).ravel() for array in pair)
        means[label] = [float(values[fifth][counted[fifth]].mean()) for fifth in np.array_split(order, FIFTHS)]
    return means


def calls(name: str) -> None:
    rows = [[label, *(f"{mean:.2f}" for mean in means)] for label, means in calls_by_strength(name).items()]
    print_table(
        f"{name}: by fifths of hand strength, in {TABLES:,} deals", ("", "weakest", "2", "3", "4", "strongest"), rows
    )
    game, rows = trickgym.game(name), []
    for change in FIXED_CHANGES[name]:
        result = trickgym.evaluate(game, change(game, SEED, "champion"), "champion", deals=DEALS, seed=SEED)
        rows.append([change.__name__, figure(result.interval)])
    print_table(f"{name}: the champion with one fixed change, alone against the champion", ("", "points a deal"), rows)


PARTS = {"rule": against_rule, "search": against_search, "time": time_a_move, "calls": calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=BUILT_IN)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for name in arguments.games:
        for part in arguments.parts:
            PARTS[part](name)


if __name__ == "__main__":
    main()
