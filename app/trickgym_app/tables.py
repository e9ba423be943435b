"""Results as tables in the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from trickgym import League, Result
from trickgym.evaluation.curves import Method
from trickgym.evaluation.intervals import Interval
from trickgym.networks.checkpoint import describe_options


def span(interval: Interval, form: str = "+.2f") -> str:
    return f"{interval.low:{form}} to {interval.high:{form}}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> None:
    """The first `names` columns are words and the rest are figures. Nothing in a cell is read as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column, heading in enumerate(header):
        table.add_column(heading, justify="left" if column < names else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1_000
    console.print(title, soft_wrap=True)
    console.print(table)


def print_results(results: Sequence[Result]) -> None:
    """Matches of one agent, under the same rules and on the same cards."""
    first = results[0]
    header = ["against", first.by, "points a deal", "95% interval"]
    rows = [
        [result.opponent, f"{result.shuffles:,}", f"{result.mean:+.2f}", span(result.interval)] for result in results
    ]
    for row, result in zip(rows, results, strict=True):
        if result.win_interval:
            row += [f"{result.win_rate:.1%}", span(result.win_interval, ".1%")]
    header += ["wins", "95% interval"] if first.win_interval else []
    print_table(f"{first.agent} in {first.game} ({describe_options(first.options)}), seed {first.seed}", header, rows)


def format_habit(name: str, value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}" if name.endswith(("held", "made", "rate")) else f"{value:.2f}"


def print_league(league: League) -> None:
    first, names = league.first, list(league.ranking)
    rows = [
        [name, f"{rating.mean:+.2f}", span(rating), *(format_habit(*item) for item in league.styles[name].items())]
        for name, rating in league.ranking.items()
    ]
    title = (
        f"{first.game} ({describe_options(first.options)}): {first.shuffles:,} {first.by} a match, seed {first.seed}"
    )
    print_table(title, ["agent", "points a deal", "95% interval", *first.style], rows)
    cells = {pair: f"{result.mean:+.2f} ± {result.high - result.mean:.2f}" for pair, result in league.results.items()}
    rows = [[name, *(cells.get((name, other), "–") for other in names)] for name in names]
    print_table("Points a deal for the row's agent, alone against the column's", ["", *names], rows)


def print_methods(methods: Sequence[Method]) -> None:
    first, rows = methods[0].curves[0], []
    for method in methods:
        figures = [f"{figure.mean:+.2f} ({span(figure)})" for figure in (method.mean, method.interquartile_mean)]
        rows.append([method.name, str(len(method.curves)), f"{method.steps:,}", *figures])
    title = f"{first.game}: points a deal against {first.opponent}, with 95% bootstrap intervals across seeds"
    print_table(title, ["method", "seeds", "steps", "mean", "interquartile mean"], rows)


def print_written(paths: Iterable[object]) -> None:
    print(f"Wrote {', '.join(map(str, paths))}")
