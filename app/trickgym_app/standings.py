"""The table of methods over seeds, as plain text that the terminal, Markdown and LaTeX all show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trickgym.evaluation.curves import Method, best_first
from trickgym.evaluation.intervals import Interval
from trickgym.evaluation.measures import EXPLOITABILITY, FORMATS


class Standings(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # a method's name, and then its figures
    notes: list[str]


def standings(methods: Sequence[Method]) -> Standings:
    """A row for each method, with the best first, and notes on what the seeds do not show."""
    ranked, first = best_first(methods), methods[0].curves[0]
    best, form = ranked[0], FORMATS[first.measure]
    direction = " (lower is better)" if first.measure == EXPLOITABILITY else ""
    title = f"{first.game_in_full}: {first.about}{direction}, with 95% intervals across seeds."
    header, notes = ["Method", "Seeds", "Decisions", "Mean", "IQM"], []
    rows = [
        [own.name, str(len(own.curves)), f"{own.steps:,}", cell(own.mean, form), cell(own.interquartile_mean, form)]
        for own in ranked
    ]
    if len(ranked) > 1:
        header += ["Less best", "Beats best"]
        rows[0] += ["–", "–"]
        for row, own in zip(rows[1:], ranked[1:], strict=True):
            row += [cell(own.minus(best), "+" + form.lstrip("+")), f"{own.improves_on(best):.0%}"]
        title += f" The last two columns give the mean less that of {best.name}, and the probability of beating it."
        if doubts := "; nor ".join(_doubts(ranked)):
            notes.append(f"The seeds cannot tell {doubts}. Zero is within the interval of each such difference.")
        else:
            notes.append("The seeds tell every two methods apart.")
    notes += [
        f"The method '{own.name}' trained against {first.opponent}, so that score flatters it."
        for own in ranked
        if own.familiar
    ]
    return Standings(f"{title} IQM is the interquartile mean.", header, rows, notes)


def cell(figure: Interval, form: str) -> str:
    """Every interval across seeds is symmetric."""
    return f"{figure.mean:{form}} ± {(figure.high - figure.low) / 2:{form.lstrip('+')}}"


def _doubts(ranked: Sequence[Method]) -> Iterator[str]:
    for place, method in enumerate(ranked):
        if alike := [other.name for other in ranked[place + 1 :] if not method.differs_from(other)]:
            *others, last = alike
            yield f"{method.name} from {', '.join(others)}{' or ' if others else ''}{last}"
