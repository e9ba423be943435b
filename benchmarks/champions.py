"""A champion against `rule` and the previous champion under every option, in whole games, and by hand strength."""

import argparse
import itertools

import numpy as np

import trickgym
from simple_strategies import FIXED_CHANGES
from timing import BUILT_IN, figure
from trickgym.agents.registry import find, versioned
from trickgym.games.chamberlain import bot as chamberlain
from trickgym.games.okinawa import bot as okinawa
from trickgym.networks.checkpoint import describe_options
from trickgym_app.tables import print_table

SEED = 20_262  # used for nothing but these figures
DEALS, TABLES, FIFTHS = 10_000, 20_000, 5
OPTION_DEALS = {"okinawa": 10_000, "chamberlain": 500, "okinawa_pots": 3_000}
CLOSE_OPTION_DEALS = {"okinawa": 30_000, "chamberlain": 2_000, "okinawa_pots": 6_000}
CLOSE_DEALS = {"okinawa": 50_000, "chamberlain": 10_000, "okinawa_pots": 400_000}
GAMES = {"okinawa": 5_000, "chamberlain": 1_000, "okinawa_pots": 10_000}
SEARCH_DEALS = {"okinawa": 3_000, "chamberlain": 600, "okinawa_pots": 1_500}
PREVIOUS = {"champion-v2": "champion-v1", "champion-v1": "champion-v0", "champion-v0": "rule-v0"}
FLAG = (False, True)
OPTIONS = {
    "okinawa": {"defender_points": (1, 0)},
    "chamberlain": {"players": (4, 3), "trick_points": (0, 1), "exact_bid": FLAG, "low_ace_best": FLAG},
    "okinawa_pots": {
        "players": range(2, 9),
        "matching": ("no_tricks", "lost_tricks"),
        "fold": ("first_trick", "any_trick"),
        "ante_every_deal": FLAG,
        "pot_cap": (1, 20),  # a first deal's pots never reach the second, and so it stands for all higher ones
    },
}


def under_every_option(name: str, agent: str, opponent: str, deals: int, deterministic: bool = False) -> None:
    rows = []
    for values in itertools.product(*OPTIONS[name].values()):
        game = trickgym.game(name, **(options := dict(zip(OPTIONS[name], values, strict=True))))
        if all(find(own)[0].plays(game) for own in (agent, opponent)):
            result = trickgym.evaluate(game, agent, opponent, deals=deals, seed=SEED, deterministic=deterministic)
            rows.append((result.low, [describe_options(options), figure(result.interval)]))
    title = f"{name}: {agent} alone against {opponent}, over {deals:,} deals; the smallest margin first"
    print_table(title, ("", "points a deal"), [row for _, row in sorted(rows)])


def against_rule(name: str, agent: str) -> None:
    under_every_option(name, agent, "rule", OPTION_DEALS[name])


def against_previous(name: str, agent: str) -> None:
    under_every_option(name, agent, PREVIOUS[agent], CLOSE_OPTION_DEALS[name], deterministic=True)
    result = trickgym.evaluate(name, agent, PREVIOUS[agent], deals=CLOSE_DEALS[name], seed=SEED, deterministic=True)
    print(f"Both greedy, {result}; that is {result.mean:+.3f} ± {result.high - result.mean:.3f}")


def to_win(name: str, agent: str) -> None:
    for reward in ("win", "points"):
        result = trickgym.evaluate(name, agent, PREVIOUS[agent], games=GAMES[name], seed=SEED, reward=reward)
        print(f"With reward={reward!r}, {result} ± {result.win_interval.high - result.win_rate:.1%}")


def against_search(name: str, agent: str) -> None:
    deals, rows = SEARCH_DEALS[name], []
    matches = [(agent, "search", deals), (agent, "search:256", deals // 3)]
    matches += [("search", agent, deals)] if len(trickgym.game(name).sides) > 2 else []
    for one, others, size in matches:
        result = trickgym.evaluate(name, one, others, deals=size, seed=SEED)
        rows.append([f"{one} alone against {others}", f"{size:,}", figure(result.interval)])
    print_table(f"{name}: against search", ("", "deals", "points a deal"), rows)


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


def calls_by_strength(name: str, champion: str, tables: int = TABLES) -> dict[str, list[float]]:
    """Means for each fifth of hands, weakest first, in deals between champions."""
    batch = trickgym.make_batch(name, tables, SEED, autoreset=False, max_deals=1)
    agent, out, states = trickgym.load_agent(champion, name, SEED), batch.reset(), batch.states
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


def calls(name: str, agent: str) -> None:
    rows = [[label, *(f"{mean:.2f}" for mean in means)] for label, means in calls_by_strength(name, agent).items()]
    print_table(
        f"{name}: by fifths of hand strength, in {TABLES:,} deals", ("", "weakest", "2", "3", "4", "strongest"), rows
    )
    game, rows = trickgym.game(name), []
    for change in FIXED_CHANGES[name]:
        result = trickgym.evaluate(game, change(game, SEED, agent), agent, deals=DEALS, seed=SEED)
        rows.append([change.__name__, figure(result.interval)])
    print_table(f"{name}: the champion with one fixed change, alone against the champion", ("", "points a deal"), rows)


PARTS = {"rule": against_rule, "previous": against_previous, "wins": to_win, "search": against_search, "calls": calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=BUILT_IN)
    parser.add_argument("--agent", choices=["champion", *PREVIOUS], default="champion")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for name in arguments.games:
        for part in arguments.parts:
            PARTS[part](name, versioned(arguments.agent, trickgym.game(name)))


if __name__ == "__main__":
    main()
