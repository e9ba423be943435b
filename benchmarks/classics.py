"""The champions of the classics: under other rules, in whole games, and against OpenSpiel's ISMCTS."""

import argparse
from functools import partial

import numpy as np

import trickgym
from protocol import on_all_cores
from timing import CLASSICS, figure
from trickgym.evaluation.intervals import mean_interval
from trickgym.evaluation.measures import WINS, interval_text
from trickgym.networks.checkpoint import describe_options
from trickgym_app.tables import print_table

SEED = 20_272  # used for nothing but these figures
DEALS, GAMES = 2_000, 1_000
ISMCTS, ISMCTS_DEALS, DEALS_A_JOB = "ismcts:10000", {"spades": 16, "euchre": 100, "oh_hell": 24}, 4
REVERSE_SEED, REVERSE_DEALS = SEED + 1_000, {"spades": 64, "oh_hell": 96}  # where the first match is too short

# Most of these were at none of the training tables.
OPTIONS = {
    "hearts": [
        *({name: True} for name in ("jd_bonus", "avoid_all_tricks_bonus", "can_lead_any_club")),
        *({name: False} for name in ("pass_cards", "no_pts_on_first_trick", "must_break_hearts", "qs_breaks_hearts")),
        {"can_lead_hearts_instead_of_qs": True, "target": 255},
    ],
    "spades": [{"break_spades": True}, {"target": 127}, {"win_threshold": 100, "mercy_threshold": -50}],
    "euchre": [{"stick_the_dealer": False}, {"allow_lone_defender": True}, {"target": 255}],
    "oh_hell": [
        *({"players": players} for players in range(4, 8)),
        *({"num_tricks_fixed": tricks} for tricks in (1, 10, 17)),
        *({"points_per_trick": points} for points in (0, 5, 31)),
        {"off_bid_penalty": True},
        {"players": 5, "off_bid_penalty": True, "points_per_trick": 10},
    ],
}


def against_rule(name: str) -> None:
    rows = []
    for options in [{}, *OPTIONS[name]]:
        result = trickgym.evaluate(name, "champion", "rule", deals=DEALS, seed=SEED, deterministic=True, **options)
        rows.append([describe_options(options) or "the default rules", figure(result.interval)])
    print_table(f"{name}: alone against rule, over {DEALS:,} deals", ("", "points a deal"), rows)


def in_whole_games(name: str) -> None:
    game = trickgym.game(name, reward="win", max_deals=1_000)
    result = trickgym.evaluate(game, "champion", "rule", games=GAMES, seed=SEED + 1, deterministic=True)
    print(f"{name}: it wins {interval_text(result.win_interval, WINS)} of {GAMES:,} games alone against rule")


def some_deals(name: str, agent: str, opponent: str, seed: int) -> np.ndarray:
    return trickgym.evaluate(name, agent, opponent, deals=DEALS_A_JOB, seed=seed, deterministic=True).values


def slow_match(alone: str, others: str, sizes: dict[str, int], seed: int, name: str) -> None:
    """A move of the bot takes seconds, so the deals are shared among the cores."""
    if deals := sizes.get(name):
        jobs = [(name, alone, others, seed + first) for first in range(0, deals, DEALS_A_JOB)]
        values = np.concatenate(list(on_all_cores(some_deals, jobs)))
        lead = figure(mean_interval(values if alone == "champion" else -values))
        print(f"{name}: the champion leads by {lead} points a deal, over {deals} deals with {alone} alone", flush=True)


PARTS = {
    "rule": against_rule,
    "wins": in_whole_games,
    "ismcts": partial(slow_match, "champion", ISMCTS, ISMCTS_DEALS, SEED),
    "ismcts-alone": partial(slow_match, ISMCTS, "champion", REVERSE_DEALS, REVERSE_SEED),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=CLASSICS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["rule", "wins"])
    arguments = parser.parse_args()
    for name in arguments.games:
        for part in arguments.parts:
            PARTS[part](name)


if __name__ == "__main__":
    main()
