"""Learning curves as figures. Matplotlib is optional, so each function imports it itself."""

import io
import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from trickgym.evaluation.curves import Method
from trickgym.evaluation.measures import EXPLOITABILITY, WINS
from trickgym.support.console import printable

MARKERS = "os^Dv<>PX"  # so that the methods differ without colour too
LINE = 64  # the most characters in a line of text


def curves_figure(methods: Sequence[Method]) -> Any:
    from matplotlib.figure import Figure

    labels = [
        _wrapped(f"{own.name} ({len(own.curves)} seeds{'; a familiar opponent' if own.familiar else ''})")
        for own in methods
    ]
    columns = min(len(labels), max(1, LINE // (max(map(len, labels)) + 5)))  # 5 for the marker
    lines_of_legend = sum(label.count("\n") + 1 for label in labels) / columns
    figure = Figure(figsize=(6.5, 4.2 + 0.22 * lines_of_legend), layout="constrained")
    lines = draw_curves(figure.subplots(), methods)
    title = "Means over seeds, with 95% intervals"
    if any(method.stray_checks().size for method in methods):
        title += ". Dots are checks that not all seeds made."
    legend = figure.legend(lines, labels, title=title, loc="outside lower center", ncols=columns, frameon=False)
    for label in legend.get_texts():
        label.set_parse_math(False)
    return figure


def draw_curves(axes: Any, methods: Sequence[Method], title_width: int = LINE) -> list[Any]:
    """Draw the methods' measured checks on Matplotlib's `axes`, under the game's name, and return the lines."""
    from matplotlib.ticker import EngFormatter, PercentFormatter

    first, lines, bands = methods[0].curves[0], [], [method.band() for method in methods]
    for method, (steps, mean, _, _), marker in zip(methods, bands, cycle(MARKERS)):
        lines += axes.plot(steps, mean, marker=marker, markersize=4, linewidth=1.2)
        axes.scatter(*method.stray_checks(), s=5, color=lines[-1].get_color(), linewidth=0)
    lowest = min(min(curve.scores) for method in methods for curve in method.curves)
    is_logarithmic = first.measure == EXPLOITABILITY and lowest > 0
    floor = 0.7 * lowest if is_logarithmic else 0 if first.measure == WINS else -np.inf
    for line, (steps, _, *ends) in zip(lines, bands, strict=True):
        low, high = np.clip(ends, floor, 1 if first.measure == WINS else np.inf)
        if len(steps) > 1:
            axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        else:
            axes.vlines(steps, low, high, color=line.get_color(), alpha=0.5)
    if is_logarithmic:
        _make_logarithmic(axes, floor)
    elif first.measure == WINS:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.axhline(0, color="0.5", linewidth=0.8, linestyle="--")
    axes.set_title(_wrapped(first.game_in_full, title_width), fontsize="medium", parse_math=False)
    axes.set_xlabel("decisions trained on")
    axes.set_ylabel(_wrapped(first.about, 40), parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    return lines


def _make_logarithmic(axes: Any, floor: float) -> None:
    """The axis ends at `floor`, so an interval that reaches below zero runs off its foot."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set_yscale("log")
    _, top = axes.set_ylim(bottom=floor)
    ticks = LogLocator(subs=(1, 2, 5) if top < 1_000 * floor else (1,))
    axes.yaxis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter=NullFormatter())


def _wrapped(text: str, width: int = LINE) -> str:
    return textwrap.fill(printable(text), width, break_on_hyphens=False)


def render(figure: Any, ending: str) -> bytes:
    """The figure as "png" or "pdf". The fonts are TrueType, since publishers refuse Type 3, and there is no date."""
    from matplotlib import rc_context

    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(picture := io.BytesIO(), format=ending, dpi=150, metadata={"CreationDate": None})
    return picture.getvalue()
