"""The rule bots against `random` and against simple strategies, alone and as the field."""

import trickgym
from simple_strategies import SIMPLE
from trickgym_app.tables import print_table

DEALS = 10_000


def main() -> None:
    rows = []
    for name, strategies in SIMPLE.items():
        for other in ("random", *strategies):
            alone, field = (
                trickgym.evaluate(name, *sides, deals=DEALS) for sides in (("rule", other), (other, "rule"))
            )
            rows.append([name, alone.opponent, *(f"{r.mean:+.2f} ± {r.high - r.mean:.2f}" for r in (alone, field))])
    header = "game", "other", "rule against it", "it against rule"
    print_table(f"Points a deal over {DEALS:,} deals, with 95% intervals", header, rows, names=2)


if __name__ == "__main__":
    main()
