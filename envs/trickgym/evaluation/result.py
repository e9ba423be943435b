"""The outcome of a match."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trickgym.adapters.kernels import Floats, Ints
from trickgym.engine.options import Value
from trickgym.evaluation.intervals import Interval, ratio_interval

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Result:
    """`mean`, `low` and `high` are the agent's points a deal over the other sides' mean, with a 95% interval."""

    game: str
    options: dict[str, Value]
    agent: str
    opponent: str
    seed: int
    by: str  # "deals" or "games"
    scores: Ints  # shuffles × seatings × sides: the final scores. In seating i, the agent is side i
    lengths: Ints  # shuffles × seatings: the deals played
    style: dict[str, tuple[float, int]]  # by deals: the sum and the number of each of the agent's style figures

    @property
    def shuffles(self) -> int:
        return len(self.scores)

    @property
    def margins(self) -> Floats:
        """For each shuffle and seating, the agent's points minus the mean points of the other sides."""
        return self._whole_margins / (self.scores.shape[1] - 1)

    @property
    def _whole_margins(self) -> Ints:
        return self.scores.shape[1] * np.diagonal(self.scores, axis1=1, axis2=2) - self.scores.sum(axis=2)

    @property
    def deals_per_game(self) -> float:
        return float(self.lengths.mean())

    @cached_property
    def values(self) -> Floats:
        """Each shuffle's margin, averaged over its seatings and divided by `deals_per_game`."""
        sides = self.scores.shape[1]  # summing whole numbers first makes an even match exactly 0
        return self._whole_margins.sum(axis=1) / (sides * (sides - 1) * self.deals_per_game)

    @cached_property
    def interval(self) -> Interval:
        return ratio_interval(self.values, self.lengths.mean(axis=1) / self.deals_per_game)

    @property
    def mean(self) -> float:
        return self.interval.mean

    @property
    def low(self) -> float:
        return self.interval.low

    @property
    def high(self) -> float:
        return self.interval.high

    @cached_property
    def win_interval(self) -> Interval | None:
        """By games: the agent's share of wins, where equal highest scores share one."""
        if self.by != "games":
            return None
        winners = self.scores == self.scores.max(axis=2, keepdims=True)
        shares = np.diagonal(winners, axis1=1, axis2=2) / winners.sum(axis=2)
        mean, low, high = ratio_interval(shares.mean(axis=1))
        if mean in (0, 1):  # no variation was seen, so use the exact binomial bound
            reach = 1 - 0.025 ** (1 / self.shuffles)
            low, high = mean - reach, mean + reach
        return Interval(mean, max(low, 0.0), min(high, 1.0))

    @property
    def win_rate(self) -> float | None:
        return None if self.win_interval is None else self.win_interval.mean

    def __repr__(self) -> str:
        wins = "" if self.win_rate is None else f", winning {self.win_rate:.1%}"
        return (
            f"{self.agent} against {self.opponent} in {self.game}: {self.mean:+.2f} points a deal "
            f"(95%: {self.low:+.2f} to {self.high:+.2f}; {self.shuffles:,} {self.by}{wins})"
        )

    def summary(self) -> dict[str, Any]:
        """The figures and what they were measured on, as plain values."""
        wins = (
            {}
            if self.win_interval is None
            else dict(zip(("win_rate", "win_low", "win_high"), self.win_interval, strict=True))
        )
        return {
            "format": "result",
            "version": FORMAT_VERSION,
            **{key: getattr(self, key) for key in ("game", "options", "agent", "opponent", "seed", "by", "shuffles")},
            **self.interval._asdict(),
            "deals_per_game": self.deals_per_game,
            **wins,
        }
