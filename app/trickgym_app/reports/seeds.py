"""Results over seeds as JSON, as CSV and as a picture of the learning curves."""

import io
import json
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any

from trickgym import Curve
from trickgym.evaluation.curves import Method, by_method
from trickgym.evaluation.measures import POINTS, WINS
from trickgym.support import files
from trickgym.support.console import printable
from trickgym.support.errors import require
from trickgym_app.reports.sheets import to_csv

FORMAT_VERSION = 1


def write_seeds(curves: Iterable[Curve], folder: files.PathLike) -> list[Path]:
    """Write `seeds.json`, `seeds.csv` and `seeds.png` into `folder`, for runs of one method or of several."""
    require("plots", "matplotlib")
    methods = by_method(curves)
    first, rows = methods[0].curves[0], [_row(method) for method in methods]
    summary = {
        "format": "seeds",
        "version": FORMAT_VERSION,
        **{key: getattr(first, key) for key in ("game", "options", "opponent", "measure")},
        "methods": [
            row
            | {"familiar": method.familiar, "results": {str(curve.seed): curve.scores[-1] for curve in method.curves}}
            for row, method in zip(rows, methods, strict=True)
        ],
        "differences": [
            {"method": one.name, "less": other.name, **one.minus(other)._asdict()}
            for one, other in combinations(methods, 2)
        ],
    }
    return files.write_set(
        folder, "seeds", {"json": json.dumps(summary, indent=2), "csv": to_csv(rows), "png": _plot(methods)}
    )


def _row(method: Method) -> dict[str, object]:
    iqm = dict(zip(("iqm", "iqm_low", "iqm_high"), method.interquartile_mean, strict=True))
    return {"method": method.name, "seeds": len(method.curves), "steps": method.steps, **method.mean._asdict(), **iqm}


def _plot(methods: list[Method]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    lines = draw_curves(axes, methods)
    axes.set_title(f"{methods[0].curves[0].game}: mean over seeds, with 95% intervals")
    notes = [f"{len(own.curves)} seeds{'; a familiar opponent' if own.familiar else ''}" for own in methods]
    labels = [printable(f"{method.name} ({note})") for method, note in zip(methods, notes, strict=True)]
    for label in axes.legend(lines, labels, frameon=False).get_texts():
        label.set_parse_math(False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
    return picture.getvalue()


def draw_curves(axes: Any, methods: list[Method]) -> list[Any]:
    """Draw each method's mean and its band on Matplotlib's `axes`, and return the lines."""
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter

    first, lines = methods[0].curves[0], []
    for method in methods:
        steps, mean, low, high = method.band()
        lines += axes.plot(steps, mean, marker="o", markevery=[-1], markersize=4)
        axes.fill_between(steps, low, high, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    if first.measure == POINTS:
        axes.axhline(0, color="0.5", linewidth=0.8, linestyle="--")
    elif first.measure == WINS:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_yscale("log")
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.yaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("decisions trained on")
    axes.set_ylabel(printable(first.about), parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    return lines
