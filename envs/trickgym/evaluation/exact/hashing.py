"""One number for each row of an array, since NumPy sorts and searches numbers far faster than rows."""

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]


def keys_of(*arrays: np.ndarray) -> Keys:
    """A random linear hash of the arrays' rows together. Two unequal rows share a key with a chance under 2⁻⁵⁶."""
    rows = np.hstack([np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8) for array in arrays])
    weights = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    return np.einsum("ij,j->i", rows, weights)
