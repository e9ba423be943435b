"""Results as tables in the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from trickgym import League, Result
from trickgym.evaluation.curves import Method, best_first
from trickgym.evaluation.intervals import Interval
from trickgym.evaluation.measures import FORMATS, POINTS, UNITS, WINS
from trickgym.networks.checkpoint import describe_options
from trickgym.support.console import printable, say
from trickgym_app.standings import standings

RATINGS = {POINTS: UNITS[POINTS], WINS: "margin in wins"}


def span(interval: Interval, form: str = FORMATS[POINTS]) -> str:
    return f"{interval.low:{form}} to {interval.high:{form}}"


def cells(figure: Interval, measure: str, is_difference: bool = False) -> list[str]:
    """A figure and its interval."""
    form = "+" + FORMATS[measure].lstrip("+") if is_difference else FORMATS[measure]
    return [f"{figure.mean:{form}}", span(figure, form)]


def with_error(result: Result) -> tuple[str, str]:
    """Its figure, and half the width of the interval."""
    form, (mean, low, high) = FORMATS[result.measure], result.figure
    return f"{mean:{form}}", f"± {(high - low) / 2:{form.lstrip('+')}}"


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
    header = ["against", first.by, UNITS[first.measure], "95% interval"]
    rows = [[result.opponent, f"{result.shuffles:,}", *cells(result.figure, result.measure)] for result in results]
    for row, result in zip(rows, results, strict=True):
        if result.measure == POINTS and result.win_interval:
            row += cells(result.win_interval, WINS)
    header += [UNITS[WINS], "95% interval"] if len(rows[0]) > len(header) else []
    print_table(f"{first.team} in {first.game} ({describe_options(first.options)}), seed {first.seed}", header, rows)


def format_habit(name: str, value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}" if name.endswith(("held", "made", "rate")) else f"{value:.2f}"


def ranking_table(league: League) -> tuple[list[str], list[list[str]]]:
    """Its header and its rows."""
    measure = league.first.measure
    rows = [[name, *cells(own, measure, True), f"{league.nash[name]:.0%}"] for name, own in league.ranking.items()]
    return ["agent", RATINGS[measure], "95% interval", "Nash weight"], rows


def print_league(league: League) -> None:
    first, (header, rows) = league.first, ranking_table(league)
    print_table(
        f"{first.game} ({describe_options(first.options)}): {first.shuffles:,} {first.by} a match, seed {first.seed}",
        [*header, *first.style],
        [[*row, *(format_habit(*item) for item in league.styles[row[0]].items())] for row in rows],
    )
    _print_matrix(f"The row's {UNITS[first.measure]}, alone against the column's agent", league, league.results)
    if league.cross_play:
        opponent = next(iter(league.cross_play.values())).opponent
        title = f"Cross-play: the row's agent with the column's as its partner, against {opponent}"
        _print_matrix(title, league, league.cross_play)


def _print_matrix(title: str, league: League, results: Mapping[tuple[str, str], Result]) -> None:
    names, found = list(league.ranking), {pair: " ".join(with_error(result)) for pair, result in results.items()}
    print_table(title, ["", *names], [[name, *(found.get((name, other), "–") for other in names)] for name in names])


def print_methods(methods: Sequence[Method]) -> None:
    table, ranked = standings(methods), best_first(methods)
    print_table(table.title, table.header, table.rows)
    if len(ranked) > 2:
        rows = [[a.name, *("–" if a is b else f"{a.improves_on(b):.0%}" for b in ranked)] for a in ranked]
        title = "The probability that a run of the row's method beats a run of the column's"
        print_table(title, ["", *(method.name for method in ranked)], rows)
    for note in table.notes:
        say(_one_line(note))


def print_written(paths: Iterable[object]) -> None:
    say(f"Wrote {', '.join(map(str, paths))}")
