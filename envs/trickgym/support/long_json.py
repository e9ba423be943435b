"""Long arrays of whole numbers in JSON. They pass a block at a time, since Python's lists take far more room."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from trickgym.support.arrays import Ints, as_array
from trickgym.support.errors import TrickgymError

BLOCK = 1_000
ROW = r"\[(?:[^][]++|\[[^][]*+])*+]"  # a list, or a list of lists
ROWS = re.compile(rf"\s*({ROW}(?:\s*,\s*{ROW}){{,{BLOCK}}})\s*,?")


def pieces(notes: dict[str, Any], arrays: dict[str, Ints]) -> Iterator[str]:
    """The text of one object with the keys of both."""
    yield json.dumps(notes).removesuffix("}")
    for key, array in arrays.items():
        for start in range(0, len(array), BLOCK):
            yield (", " if start else f', "{key}": [') + json.dumps(array[start : start + BLOCK].tolist())[1:-1]
        yield "]"
    yield "}"


def take_array(text: str, key: str) -> tuple[str, Ints]:
    """`text` without the rows under `key`, and those rows. In them, 3.0 may stand for 3."""
    opening, numbers, shapes = re.search(rf'"{key}"\s*:\s*\[', text), bytearray(), set()
    start = end = opening.end() if opening else len(text)
    while block := ROWS.match(text, end):
        rows, end = as_array(f"its {key}", json.loads(f"[{block[1]}]")), block.end()
        shapes.add(rows.shape[1:])
        if len(shapes) > 1 or rows.dtype.kind not in "iuf" or not ((abs(rows) < 2**53) & (rows == rows.round())).all():
            raise TrickgymError(f"its {key} must be whole numbers, in rows of equal length")
        numbers += rows.astype(np.int64).tobytes()
    return text[:start] + text[end:], np.frombuffer(numbers, np.int64).reshape(-1, *next(iter(shapes), ()))
