"""How often the 95% intervals hold the truth, by simulation."""

import numpy as np
import pytest
import scipy.stats

from trickgym import Curve
from trickgym.evaluation.curves import by_method
from trickgym.evaluation.intervals import difference_interval, share_interval

TRIALS = 600  # so a coverage of 95% is measured to within 2.7 points, nearly always


def coverage(intervals, truth):
    return np.mean([own.low <= truth <= own.high for own in intervals])


@pytest.mark.parametrize("seeds", [5, 8])
def test_intervals_across_seeds(seeds):
    methods = [
        by_method(Curve("mine", "okinawa", seed, [1], [score]) for seed, score in enumerate(scores))[0]
        for scores in np.random.default_rng(0).normal(size=(TRIALS, seeds))
    ]
    assert 0.92 < coverage([method.mean for method in methods], 0) < 0.98
    assert 0.91 < coverage([method.interquartile_mean for method in methods], 0) < 0.98


@pytest.mark.parametrize("spread", [1, 5])
def test_differences_between_five_seeds_and_five_others(spread):
    trials = np.random.default_rng(0).normal([[3], [1]], [[1], [spread]], (TRIALS, 2, 5))
    assert 0.92 < coverage([difference_interval(*trial) for trial in trials], 2) < 0.98


@pytest.mark.parametrize(("share", "seatings"), [(0.5, 2), (0.98, 1), (0.02, 4)])
def test_shares_of_wins(share, seatings):
    trials = np.random.default_rng(0).binomial(seatings, share, (TRIALS, 50)) / seatings
    assert coverage(map(share_interval, trials), share) > 0.91


def test_shuffles_that_are_nearly_always_split():
    trials = np.random.default_rng(0).choice([0.5, 1], (TRIALS, 50), p=[0.98, 0.02])
    assert coverage(map(share_interval, trials), 0.51) > 0.92
    assert share_interval(trials[0]).high < 0.57  # far less than that of 100 unrelated games


@pytest.mark.parametrize("wins", [0, 1, 7, 30])
def test_plain_wins_and_losses_get_wilsons_interval(wins):
    expected = scipy.stats.binomtest(wins, 30).proportion_ci(method="wilson")
    assert share_interval(1.0 * (np.arange(30) < wins)) == pytest.approx((wins / 30, *expected))
