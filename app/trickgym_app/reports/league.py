"""A league as JSON, as CSV and as one HTML page that needs no other file."""

import json
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

from trickgym import League, Result
from trickgym.evaluation.intervals import Interval
from trickgym.evaluation.measures import UNITS
from trickgym.networks.checkpoint import describe_options
from trickgym.support import files
from trickgym_app.reports.sheets import to_csv
from trickgym_app.tables import format_habit, ranking_table, with_error

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2329; background: #fff; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin: 2.2rem 0 0 } p { color: #56606a; margin: .3rem 0 1rem; max-width: 46rem }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .45rem .9rem; text-align: right; border-bottom: 1px solid #dfe3e7 } td { white-space: nowrap }
th { font-weight: 600; overflow-wrap: anywhere; min-width: 5rem; max-width: 16rem } th:first-child { text-align: left; min-width: 7rem }
.heat td, .heat thead th + th { text-align: center } .heat td { border: 2px solid #fff }
small { display: block; color: #39424b } svg { display: block }
"""  # noqa: E501
BAR_WIDTH = 260


def write_league(league: League, folder: files.PathLike) -> list[Path]:
    """Write `league.json`, `league.csv` and `league.html` into `folder`."""
    left_out = ("format", "version", "options")
    matches = [{k: v for k, v in result.summary().items() if k not in left_out} for result in league.results.values()]
    contents = {"json": json.dumps(league.summary(), indent=2), "csv": to_csv(matches), "html": _page(league)}
    return files.write_set(folder, "league", contents)


def _page(league: League) -> str:
    first, names = league.first, list(league.ranking)
    reach = max(max(-rating.low, rating.high) for rating in league.ranking.values()) or 1
    header, rows = ranking_table(league)
    ranking = {name: [f"<td>{own}</td>" for own in (*row, _bar(league.ranking[name], reach))] for name, *row in rows}
    styles = {name: [f"<td>{format_habit(*item)}</td>" for item in league.styles[name].items()] for name in names}
    style = f"""<h2>Style</h2>
<p>Over the matches in which the agent held one side.</p>
{_table(["agent", *first.style], styles)}"""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>League: {first.game}</title>
<style>{STYLE}</style>
<h1>League: {first.game}</h1>
<p>{first.shuffles:,} {first.by} a match, each played in every seating, with seed {first.seed}.
Options: {escape(describe_options(first.options))}.</p>
<h2>Ranking</h2>
<p>Each agent's margin over the others, averaged over both directions of every pairing. None of the agents beats a
mixture of them with the Nash weights.</p>
{_table([*header, ""], ranking)}
<h2>Cross-table</h2>
<p>The row's agent holds one side, and the column's holds all the others. Each cell is the row's {UNITS[first.measure]},
with the half-width of its 95% interval. Blue is ahead, and orange behind.</p>
{_heat_map("alone against", names, league.results)}
{_cross_play(league, names) if league.cross_play else ""}
{style if first.style else ""}
</html>
"""


def _cross_play(league: League, names: list[str]) -> str:
    opponent = league.cross_play[names[0], names[0]].opponent
    return f"""<h2>Cross-play</h2>
<p>The row's agent, with the column's as its partner, against {escape(opponent)}.</p>
{_heat_map("with the partner", names, league.cross_play)}"""


def _table(header: Iterable[str], rows: dict[str, list[str]], kind: str = "plain") -> str:
    """The header and the rows' names are text. The cells are HTML."""
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in header)
    body = "\n".join(f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>' for name, cells in rows.items())
    return f'<div><table class="{kind}"><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table></div>'


def _heat_map(corner: str, names: list[str], results: Mapping[tuple[str, str], Result]) -> str:
    leads = {pair: result.figure.mean - result.even for pair, result in results.items()}
    largest, cells = max(map(abs, leads.values())) or 1, {}
    for pair, lead in leads.items():
        colour = "49, 130, 189" if lead > 0 else "230, 115, 20"
        depth = 0.65 * (abs(lead) / largest) ** 0.5  # so that one lopsided match does not wash out the rest
        figure, error = with_error(results[pair])
        cells[pair] = f'<td style="background: rgba({colour}, {depth:.2f})">{figure}<small>{error}</small></td>'
    empty = '<td style="background: #f3f4f6">–</td>'
    return _table([corner, *names], {a: [cells.get((a, b), empty) for b in names] for a in names}, "heat")


def _bar(rating: Interval, reach: float) -> str:
    mean, low, high, zero = (f"{BAR_WIDTH / 2 + (BAR_WIDTH / 2 - 6) * value / reach:.1f}" for value in (*rating, 0))
    return (
        f'<svg width="{BAR_WIDTH}" height="24" aria-hidden="true"><path d="M{zero} 0v24" stroke="#aab2ba"/>'
        f'<path d="M{low} 12H{high}M{low} 6v12M{high} 6v12" stroke="#3182bd" stroke-width="2"/>'
        f'<circle cx="{mean}" cy="12" r="3.5" fill="#17456b"/></svg>'
    )
