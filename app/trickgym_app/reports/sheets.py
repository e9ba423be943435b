"""CSV files that spreadsheets read as they were meant."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any


def _as_text(cell: Any) -> Any:
    """A spreadsheet takes text that starts with a sign for a formula, unless an apostrophe comes first."""
    is_formula = isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r"))
    return f"'{cell}" if is_formula else cell


def to_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    """Rows with equal keys, under a header. Text is quoted, and numbers are not."""
    table, sheet = list(rows), io.StringIO()
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([list(table[0]), *([_as_text(cell) for cell in row.values()] for row in table)])
    return sheet.getvalue()
