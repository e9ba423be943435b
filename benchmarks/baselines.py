"""The rule bots against `random` and simple strategies, alone and as the field; and how long their games last."""

import trickgym
from simple_strategies import SIMPLE
from timing import figure
from trickgym.networks.checkpoint import describe_options
from trickgym_app.tables import print_table

DEALS, GAMES = 10_000, 1_000
SETTINGS = [
    ("okinawa", {}),
    ("okinawa", {"defender_points": 0}),
    ("chamberlain", {}),
    ("chamberlain", {"trick_points": 1}),
    ("okinawa_pots", {}),
]


def how_games_go() -> None:
    rows = []
    for name, options in SETTINGS:
        result = trickgym.evaluate(name, "rule", "rule", games=GAMES, **options)
        limit = trickgym.game(name).options["max_deals"]
        figures = f"{result.deals_per_game:.1f}", f"{(result.lengths < limit).mean():.1%}"
        rows.append([name, describe_options(options), *figures])
    print_table(
        f"{GAMES:,} games between rule bots", ("game", "options", "deals a game", "end before the limit"), rows, 2
    )


def main() -> None:
    rows = []
    for name, strategies in SIMPLE.items():
        for other in ("random", *strategies):
            alone, field = (
                trickgym.evaluate(name, *sides, deals=DEALS) for sides in (("rule", other), (other, "rule"))
            )
            rows.append([name, alone.opponent, *(figure(r.interval) for r in (alone, field))])
    header = "game", "other", "rule against it", "it against rule"
    print_table(f"Points a deal over {DEALS:,} deals, with 95% intervals", header, rows, names=2)
    how_games_go()


if __name__ == "__main__":
    main()
