"""Results over seeds as JSON, as tables and as a figure of the learning curves."""

import json
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from trickgym import Curve
from trickgym.evaluation.curves import Method, by_method
from trickgym.support import files
from trickgym.support.errors import require
from trickgym_app.reports.figures import curves_figure, render
from trickgym_app.reports.markup import to_latex, to_markdown
from trickgym_app.reports.sheets import to_csv
from trickgym_app.standings import standings

FORMAT_VERSION = 1


def write_seeds(curves: Iterable[Curve], folder: files.PathLike) -> list[Path]:
    """Write the report on runs of one method or of several into `folder`, and return the paths.

    The numbers are in `seeds.json` and `seeds.csv`, the figure is `seeds.png` and `seeds.pdf`, and the table is
    `seeds.tex` and `seeds.md`.
    """
    require("plots", "matplotlib")
    methods = by_method(curves)
    first, rows = methods[0].curves[0], [_row(method) for method in methods]
    table, figure = standings(methods), curves_figure(methods)
    summary = {
        "format": "seeds",
        "version": FORMAT_VERSION,
        **{key: getattr(first, key) for key in ("game", "options", "opponent", "measure")},
        "methods": [
            row
            | {"familiar": method.familiar, "results": {str(curve.seed): curve.scores[-1] for curve in method.curves}}
            for row, method in zip(rows, methods, strict=True)
        ],
        "differences": [_difference(one, other) for one, other in combinations(methods, 2)],
        "notes": table.notes,
    }
    contents: dict[str, bytes | str] = {
        "json": json.dumps(summary, indent=2),
        "csv": to_csv(rows),
        "png": render(figure, "png"),
        "pdf": render(figure, "pdf"),
        "tex": to_latex(table),
        "md": to_markdown(table),
    }
    return files.write_set(folder, "seeds", contents)


def _row(method: Method) -> dict[str, object]:
    iqm = dict(zip(("iqm", "iqm_low", "iqm_high"), method.interquartile_mean, strict=True))
    return {"method": method.name, "seeds": len(method.curves), "steps": method.steps, **method.mean._asdict(), **iqm}


def _difference(one: Method, other: Method) -> dict[str, object]:
    verdict = {"told_apart": one.differs_from(other), "probability_of_improvement": one.improves_on(other)}
    return {"method": one.name, "less": other.name, **one.minus(other)._asdict(), **verdict}
