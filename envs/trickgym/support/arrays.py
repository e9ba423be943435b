"""Names for the kinds of array that pass between Python and compiled code."""

import numpy as np
from numpy.typing import NDArray

States = np.ndarray  # of a game's dtype
Ints = NDArray[np.int64]
Rows = NDArray[np.int8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
