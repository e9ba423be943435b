"""95% confidence intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def ratio_interval(totals: ArrayLike, counts: ArrayLike = 1) -> Interval:
    """Student's interval for Σ`totals` / Σ`counts` over independent samples, by the delta method.

    With equal counts it is the ordinary interval for a mean.
    """
    from scipy.special import stdtrit  # slow to import

    totals, counts = np.broadcast_arrays(np.asarray(totals, float), np.asarray(counts, float))
    mean, n = totals.sum() / counts.sum(), len(totals)
    error = np.std(totals - mean * counts, ddof=1) / counts.mean() / np.sqrt(n)
    margin = stdtrit(n - 1, (1 + CONFIDENCE) / 2) * error
    return Interval(float(mean), float(mean - margin), float(mean + margin))
