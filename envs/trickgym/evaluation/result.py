"""The outcome of a match."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trickgym.engine.options import Value
from trickgym.evaluation.intervals import Interval, mean_interval
from trickgym.support import files
from trickgym.support.arrays import Floats, Ints, whole_numbers
from trickgym.support.console import printable
from trickgym.support.errors import TrickgymError, int_if_whole, whole_number

FORMAT_VERSION = 2  # adds partners, and a seating for each seat
LARGEST_FILE = 2**31


@dataclass(frozen=True, eq=False)
class Result:
    """`mean`, `low` and `high` are the agent's points a deal over the other sides' mean, with a 95% interval."""

    game: str
    options: dict[str, Value]
    agent: str
    opponent: str
    seed: int
    by: str  # "deals" or "games"
    scores: (
        Ints  # shuffles × seatings × sides: the final scores. Seating i has the agent on side i, modulo their number
    )
    lengths: Ints  # shuffles × seatings: the deals played
    style: dict[str, tuple[float, int]]  # by deals: the sum and the number of each of the agent's style figures
    partner: str | None = None  # if it is another agent
    opponent_fingerprint: str | None = None  # tells apart policies of one name, and greedy play from sampling

    @property
    def shuffles(self) -> int:
        return len(self.scores)

    @property
    def margins(self) -> Floats:
        """For each shuffle and seating, the agent's points minus the mean points of the other sides."""
        return self._whole_margins / (self.scores.shape[2] - 1)

    @property
    def _whole_margins(self) -> Ints:
        return self.scores.shape[2] * self._own(self.scores) - self.scores.sum(axis=2)

    def _own(self, by_side: np.ndarray) -> np.ndarray:
        seatings = np.arange(by_side.shape[1])
        return by_side[:, seatings, seatings % by_side.shape[2]]

    @property
    def deals_per_game(self) -> float:
        return float(self.lengths.mean())

    @cached_property
    def values(self) -> Floats:
        """Each shuffle's margin, averaged over its seatings and divided by `deals_per_game`."""
        _, seatings, sides = self.scores.shape  # summing whole numbers first makes an even match exactly 0
        return self._whole_margins.sum(axis=1) / (seatings * (sides - 1) * self.deals_per_game)

    @property
    def effects(self) -> Floats:
        """`values`, corrected for each shuffle's length (the delta method). Their spread is the mean's error."""
        return self.values - self.values.mean() * (self.lengths.mean(axis=1) / self.deals_per_game - 1)

    @cached_property
    def interval(self) -> Interval:
        return mean_interval(self.effects)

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
        shares = self._own(winners) / winners.sum(axis=2)
        mean, low, high = mean_interval(shares.mean(axis=1))
        if mean in (0, 1):  # no variation was seen, so use the exact binomial bound
            reach = 1 - 0.025 ** (1 / self.shuffles)
            low, high = mean - reach, mean + reach
        return Interval(mean, max(low, 0.0), min(high, 1.0))

    @property
    def win_rate(self) -> float | None:
        return None if self.win_interval is None else self.win_interval.mean

    @property
    def habits(self) -> dict[str, float]:
        """By deals: the agent's style, such as the share of contracts that it made."""
        return {name: total / number for name, (total, number) in self.style.items() if number}

    @property
    def team(self) -> str:
        return self.agent if self.partner is None else f"{self.agent} with {self.partner}"

    def __repr__(self) -> str:
        wins = "" if self.win_rate is None else f", winning {self.win_rate:.1%}"
        return printable(
            f"{self.team} against {self.opponent} in {self.game}: {self.mean:+.2f} points a deal "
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
            **({} if self.partner is None else {"partner": self.partner}),
            **self.interval._asdict(),
            "deals_per_game": self.deals_per_game,
            **wins,
        }

    def save(self, path: files.PathLike) -> None:
        """Write the summary and every game's scores as JSON."""
        whole: dict[str, Any] = {"scores": self.scores.tolist(), "lengths": self.lengths.tolist(), "style": self.style}
        whole |= {"opponent_fingerprint": self.opponent_fingerprint} if self.opponent_fingerprint else {}
        files.write(path, json.dumps(self.summary() | whole))

    @classmethod
    def load(cls, path: files.PathLike) -> "Result":
        def build(stored: dict[str, Any]) -> "Result":
            if "mean" in stored and "scores" not in stored:
                raise TrickgymError("it is only a summary; save the whole result with result.save (--save)")
            scores, lengths = (whole_numbers(f"its {key}", stored[key]) for key in ("scores", "lengths"))
            if scores.ndim != 3 or scores.shape[:2] != lengths.shape or min(scores.shape) < 2:
                raise TrickgymError(
                    "its scores must be shuffles × seatings × sides, and its lengths shuffles × seatings"
                )
            if lengths.min() < 1 or (stored["by"] == "deals" and lengths.max() > 1):
                raise TrickgymError("each of its lengths must be one deal, or more if it is by games")
            if scores.shape[1] % scores.shape[2] or stored["by"] not in ("deals", "games"):
                raise TrickgymError('it must be by "deals" or "games", with as many seatings for each of its sides')
            if not all(
                isinstance(stored.get(key, ""), str)
                for key in ("game", "agent", "opponent", "partner", "opponent_fingerprint")
            ):
                raise TrickgymError("its game and its agents must be names")
            style = {name: (float(total), int(number)) for name, (total, number) in stored["style"].items()}
            if not all(math.isfinite(total) and number >= 0 for total, number in style.values()):
                raise TrickgymError("its style must hold finite sums, and counts of 0 or more")
            known = {key: int_if_whole(stored[key]) for key in ("game", "agent", "opponent", "seed", "by")}
            known["seed"] = whole_number("its seed", known["seed"], 0, 2**64 - 1)
            known["options"] = {key: int_if_whole(value) for key, value in stored["options"].items()}
            known |= {key: stored[key] for key in ("partner", "opponent_fingerprint") if key in stored}
            return cls(
                **known,
                scores=scores,
                lengths=lengths,
                style=style,
            )

        return files.read_json(path, "result", FORMAT_VERSION, LARGEST_FILE, build)


def compare(result: Result | files.PathLike, other: Result | files.PathLike) -> Interval:
    """By how many points a deal `result` is ahead of `other`, with a 95% interval. Either may be a saved result's path.

    Both must be of the same cards, rules and opponent. The difference is taken shuffle by shuffle, so the luck
    that they share cancels.
    """
    one, two = (own if isinstance(own, Result) else Result.load(own) for own in (result, other))
    for key in ("game", "options", "opponent", "seed", "by", "shuffles"):
        if getattr(one, key) != getattr(two, key):
            what = "length, in deals or games" if key == "by" else key
            raise TrickgymError(
                f"results to compare must share their {what}: {getattr(one, key)!r} and {getattr(two, key)!r}"
            )
    if len({one.opponent_fingerprint, two.opponent_fingerprint} - {None}) > 1:
        raise TrickgymError(
            f"results to compare must share their opponent, and {one.opponent} had other weights in one, or was "
            "deterministic in only one"
        )
    return mean_interval(one.effects - two.effects)
