"""Results over seeds as JSON, as CSV and as a picture of the learning curves."""

import io
import json
from collections.abc import Iterable
from pathlib import Path

from trickgym import Curve
from trickgym.evaluation.curves import Method, by_method
from trickgym.support import files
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
        **{key: getattr(first, key) for key in ("game", "options", "opponent")},
        "methods": [
            row | {"results": {str(curve.seed): curve.scores[-1] for curve in method.curves}}
            for row, method in zip(rows, methods, strict=True)
        ],
    }
    return files.write_set(
        folder, "seeds", {"json": json.dumps(summary, indent=2), "csv": to_csv(rows), "png": _plot(methods)}
    )


def _row(method: Method) -> dict[str, object]:
    figures = dict(
        zip(
            ("mean", "low", "high", "iqm", "iqm_low", "iqm_high"),
            (*method.mean, *method.interquartile_mean),
            strict=True,
        )
    )
    return {"method": method.name, "seeds": len(method.curves), "steps": method.steps, **figures}


def _plot(methods: list[Method]) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    first, figure = methods[0].curves[0], Figure(figsize=(7.5, 4.4), layout="constrained")
    axes, lines = figure.subplots(), []
    for method in methods:
        steps, mean, low, high = method.band()
        lines += axes.plot(steps, mean, marker="o", markevery=[-1], markersize=4)
        axes.fill_between(steps, low, high, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    axes.axhline(0, color="0.5", linewidth=0.8, linestyle="--")
    axes.set(xlabel="decisions trained on", title=f"{first.game}: mean over seeds, with 95% bootstrap bands")
    axes.set_ylabel(f"points a deal against {first.opponent}", parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    legend = axes.legend(lines, [f"{method.name} ({len(method.curves)} seeds)" for method in methods], frameon=False)
    for label in legend.get_texts():
        label.set_parse_math(False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
    return picture.getvalue()
