"""95% confidence intervals. SciPy is slow to import, so each function does that itself."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Interval(NamedTuple):
    """An estimate, as a named tuple: its `mean`, and the `low` and `high` ends of its 95% interval."""

    mean: float
    low: float
    high: float


def mean_interval(samples: ArrayLike) -> Interval:
    """Student's interval for the mean of independent samples."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # that all samples are equal
        low, high = stats.ttest_1samp(samples, 0).confidence_interval()
    return Interval(float(np.asarray(samples).mean()), float(low), float(high))


def difference_interval(samples: ArrayLike, others: ArrayLike, trim: float = 0) -> Interval:
    """Welch's interval for the difference between two independent samples' means.

    With `trim` it is Yuen's, for the means without that share at each end, rounded down to whole samples.
    """
    from scipy import stats

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # that all samples are equal
        low, high = stats.ttest_ind(samples, others, equal_var=False, trim=trim).confidence_interval()
    return Interval(float(stats.trim_mean(samples, trim) - stats.trim_mean(others, trim)), float(low), float(high))


def share_interval(shares: np.ndarray) -> Interval:
    """Wilson's interval for the mean of independent shares, each of which may be of several related games.

    A share counts for as many games as its spread says, which is one if all are 0 or 1. The spread is taken with a
    0 and a 1 added, since those may be too rare to have been seen.
    """
    from scipy import stats

    mean, padded = float(shares.mean()), np.append(shares, [0, 1])
    games = round(len(shares) * padded.mean() * (1 - padded.mean()) / padded.var())
    wins = round(mean * games, 6)
    low = stats.binomtest(math.floor(wins), games).proportion_ci(method="wilson").low
    high = stats.binomtest(math.ceil(wins), games).proportion_ci(method="wilson").high
    return Interval(mean, float(low), float(high))
