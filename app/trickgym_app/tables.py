"""Results as tables in the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from trickgym import League, Result
from trickgym.evaluation.curves import POINTS, WINS, Method, best_of
from trickgym.evaluation.intervals import Interval
from trickgym.networks.checkpoint import describe_options
from trickgym.support.console import printable, say


def span(interval: Interval, form: str = "+.2f") -> str:
    return f"{interval.low:{form}} to {interval.high:{form}}"


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> None:
    """The first `names` columns are words and the rest are figures. Nothing in a cell is read as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column, heading in enumerate(header):
        table.add_column(_one_line(heading), justify="left" if column < names else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_one_line, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1_000
    console.print(_one_line(title), soft_wrap=True)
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
    print_table(f"{first.team} in {first.game} ({describe_options(first.options)}), seed {first.seed}", header, rows)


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
    _print_matrix("Points a deal for the row's agent, alone against the column's", names, league.results)
    if league.cross_play:
        opponent = next(iter(league.cross_play.values())).opponent
        _print_matrix(
            f"Cross-play: the row's agent with the column's as its partner, against {opponent}",
            names,
            league.cross_play,
        )


def _print_matrix(title: str, names: Sequence[str], results: Mapping[tuple[str, str], Result]) -> None:
    cells = {pair: f"{result.mean:+.2f} ± {result.high - result.mean:.2f}" for pair, result in results.items()}
    print_table(title, ["", *names], [[name, *(cells.get((name, other), "–") for other in names)] for name in names])


def print_methods(methods: Sequence[Method]) -> None:
    first, best, rows = methods[0].curves[0], best_of(methods), []
    form = {POINTS: "+.2f", WINS: ".1%"}.get(first.measure, "+.3f")
    for method in methods:
        figures = [method.mean, method.interquartile_mean, *([] if method is best else [method.minus(best)])]
        cells = [f"{figure.mean:{form}} ({span(figure, form)})" for figure in figures]
        rows.append([method.name, str(len(method.curves)), f"{method.steps:,}", *cells])
    header = ["method", "seeds", "steps", "mean", "interquartile mean", *[f"less {best.name}"] * (len(methods) > 1)]
    print_table(f"{first.game}: {first.about}, with 95% intervals across seeds", header, rows)
    for method in methods:
        if method.familiar:
            say(f"{method.name!r} trained against {first.opponent}, so that score flatters it.")


def print_written(paths: Iterable[object]) -> None:
    say(f"Wrote {', '.join(map(str, paths))}")
