"""95% confidence intervals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
RESAMPLES = 10_000


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(samples: ArrayLike) -> Interval:
    """Student's interval for the mean of independent samples."""
    from scipy.special import stdtrit  # slow to import

    values = np.asarray(samples, float)
    margin = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return Interval(*(float(values.mean() + offset) for offset in (0, -margin, margin)))


def interquartile_mean(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean without the lowest and the highest quarter, each rounded down to whole samples."""
    from scipy.stats import trim_mean

    return trim_mean(values, 0.25, axis=axis)


def bootstrap(samples: np.ndarray, statistic: Callable[..., Any] = np.mean) -> tuple[Any, Any, Any]:
    """A statistic over the first axis, and its percentile bootstrap interval. It is the same on every call."""
    from scipy import stats

    found = stats.bootstrap(
        (samples,),
        statistic,
        n_resamples=RESAMPLES,
        batch=500,
        confidence_level=CONFIDENCE,
        method="percentile",
        random_state=np.random.default_rng(0),
    )
    return statistic(samples, axis=0), *found.confidence_interval


def difference_interval(samples: np.ndarray, others: np.ndarray) -> Interval:
    """Welch's interval for the difference between the means of two independent samples."""
    from scipy.special import stdtrit

    difference, sizes = samples.mean() - others.mean(), np.array([len(samples), len(others)])
    variances = np.array([samples.var(ddof=1), others.var(ddof=1)]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variances.sum())
    return Interval(*(float(difference + offset) for offset in (0, -margin, margin)))
