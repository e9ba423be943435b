"""The kinds of array that pass between Python and compiled code, and making them from what users give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trickgym.support.errors import TrickgymError

States = np.ndarray  # of a game's dtype
Ints = NDArray[np.int64]
Rows = NDArray[np.int8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


def as_array(name: str, values: Any) -> np.ndarray:
    """A user's numbers as an array. A torch tensor may need gradients, be of bfloat16 or be on a GPU."""
    if type(values) is np.ndarray:
        return values
    try:
        if hasattr(values, "detach"):
            values = values.detach().cpu()
            values = values.double() if values.is_floating_point() else values
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise TrickgymError(f"{name} must be an array of numbers, with rows of equal length ({error})") from error


def zeros_and_ones(name: str, array: np.ndarray) -> Rows:
    """`array`, of any type of number, in the form that compiled code takes."""
    is_small = array.dtype.kind in "biu" and array.itemsize == 1
    if not (array.view(np.uint8).max(initial=0) <= 1 if is_small else ((array == 0) | (array == 1)).all()):
        raise TrickgymError(f"{name} must be zeros and ones, not {array[(array != 0) & (array != 1)][0]}")
    return np.ascontiguousarray(array, np.int8)
