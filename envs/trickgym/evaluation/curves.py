"""Training runs over several seeds, and what they show together."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from trickgym.agents import registry
from trickgym.agents.loading import POLICY_FILE
from trickgym.core.game import Game
from trickgym.engine.options import FREE_OPTIONS, Value
from trickgym.evaluation.intervals import Interval, difference_interval, mean_interval
from trickgym.evaluation.measures import EXPLOITABILITY, POINTS, UNITS, WINS
from trickgym.networks.checkpoint import LARGEST_FILE as LARGEST_POLICY
from trickgym.networks.checkpoint import describe_options
from trickgym.support import files
from trickgym.support.errors import TrickgymError, check_flag, int_if_whole, known_keys, unknown, whole_number
from trickgym.support.tensors import read_tensors

FORMAT_VERSION = 4  # 2 added `measure` and `familiar`, 3 `match_seed` and `protocol`, and 4 `runs` and `config`
LARGEST_FILE = 2**26
CURVE_FILE = "curve.json"  # a run's first curve; any others are curve-NAME.json
NEAR = 1.1  # steps count as the same if the largest is at most this many times the smallest
REQUIRED_KEYS = ("method", "game", "seed", "steps", "scores")


@dataclass
class Curve:
    """One run of one `method`: its points a deal against `opponent` after each of `steps`. The last is its result.

    With the `measure` "wins" the scores are shares of whole games. With "exploitability" they are that, and there is
    no opponent. `familiar` says that the run trained against its opponent. `protocol` is the version of the benchmark's
    protocol that it was stored under, if any, and a report never mixes two versions.
    """

    method: str
    game: str
    seed: int
    steps: Sequence[int]
    scores: Sequence[float]
    opponent: str = "rule-v0"
    options: dict[str, Value] = field(default_factory=dict)
    measure: str = POINTS
    familiar: bool = False
    match_seed: int | None = None  # of the match that gave its result, if that is known
    protocol: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or not isinstance(self.opponent, str) or not self.method:
            raise TrickgymError(f"method and opponent must be names, not {self.method!r} and {self.opponent!r}")
        if self.measure not in UNITS:
            raise unknown("measure", self.measure, UNITS)
        self.familiar = check_flag("familiar", self.familiar)
        rules = Game.as_written(self.game, self.options)
        self.game = rules.id
        self.opponent = "" if self.measure == EXPLOITABILITY else registry.versioned(self.opponent, rules)
        free = ("reward",) if self.measure == WINS else FREE_OPTIONS  # who wins also depends on when a game ends
        self.options = {name: value for name, value in rules.stored_options.items() if name not in free}
        self.seed = whole_number("seed", int_if_whole(self.seed), 0, 2**64 - 1)
        if self.match_seed is not None:
            self.match_seed = whole_number("match_seed", int_if_whole(self.match_seed), 0, 2**64 - 1)
        if self.protocol is not None:
            self.protocol = whole_number("protocol", int_if_whole(self.protocol), 1, 2)
        self.steps = [whole_number("each of steps", int_if_whole(step), 0, 10**18) for step in self.steps]
        if not all(
            isinstance(score, Real) and not isinstance(score, bool) and math.isfinite(score) for score in self.scores
        ):
            raise TrickgymError("scores must be finite numbers")
        self.scores = [float(score) for score in self.scores]
        if self.measure == WINS and not all(0 <= score <= 1 for score in self.scores):
            raise TrickgymError("shares of wins must be from 0 to 1")
        if not 0 < len(self.steps) == len(self.scores) or any(a >= b for a, b in pairwise(self.steps)):
            raise TrickgymError("steps must rise, with one score for each")

    def save(self, path: files.PathLike) -> None:
        files.write(path, json.dumps({"format": "curve", "version": FORMAT_VERSION, **asdict(self)}, indent=1))

    @property
    def about(self) -> str:
        """What the scores are."""
        return f"{UNITS[self.measure]} against {self.opponent}" if self.opponent else UNITS[self.measure]

    @property
    def game_in_full(self) -> str:
        """The game's versioned name, with every option that bears on the scores."""
        return f"{self.game} ({describe_options(self.options)})" if self.options else self.game

    @classmethod
    def load(cls, path: files.PathLike) -> "Curve":
        if len(curves := load_curves(path)) != 1:
            raise TrickgymError(f"{path} holds {len(curves)} curves, and not one; `trickgym report` reads them all")
        return curves[0]


def load_curves(path: files.PathLike) -> list[Curve]:
    """A file's curve, or one for each of its `runs`, which take the keys that they lack from the file."""

    def build(stored: dict[str, Any]) -> list[Curve]:
        known = [member.name for member in fields(Curve)]
        shared = known_keys(stored, "key", ["format", "version", "config", "runs", *known])
        if stored["version"] < 3:
            shared = {"protocol": 1, **shared}
        runs = [shared | known_keys(run, "key", known) for run in shared.get("runs", [{}])]
        return [Curve(**{key: run[key] for key in known if key in run or key in REQUIRED_KEYS}) for run in runs]

    return files.read_json(path, "curve", FORMAT_VERSION, LARGEST_FILE, build)


@dataclass(frozen=True)
class Method:
    """The runs of one method. Intervals are Student's, across seeds, and need two seeds or more."""

    name: str
    curves: tuple[Curve, ...]

    @property
    def results(self) -> np.ndarray:
        return np.array([curve.scores[-1] for curve in self.curves])

    @property
    def by_seed(self) -> dict[int, float]:
        return {curve.seed: curve.scores[-1] for curve in self.curves}

    @property
    def steps(self) -> int:
        return min(curve.steps[-1] for curve in self.curves)

    @property
    def mean(self) -> Interval:
        return mean_interval(self.results)

    @property
    def interquartile_mean(self) -> Interval:
        return difference_interval(self.results, [0, 0], trim=0.25)

    @property
    def merits(self) -> np.ndarray:
        """The results, negated for exploitability, so that higher is better."""
        return -self.results if self.curves[0].measure == EXPLOITABILITY else self.results

    @property
    def familiar(self) -> bool:
        return any(curve.familiar for curve in self.curves)

    def minus(self, other: "Method") -> Interval:
        """The difference between two methods' means, with Welch's interval across seeds."""
        return difference_interval(self.results, other.results)

    def differs_from(self, other: "Method") -> bool:
        """Whether the seeds tell the two means apart: the interval of their difference leaves out zero."""
        difference = self.minus(other)
        return difference.low > 0 or difference.high < 0

    def improves_on(self, other: "Method") -> float:
        """The probability that a run of this method beats one of the other, a tie being half (Agarwal et al. 2021)."""
        from scipy import stats

        wins = stats.mannwhitneyu(self.merits, other.merits, method="asymptotic").statistic
        return float(wins) / (len(self.curves) * len(other.curves))

    def shared_checks(self) -> np.ndarray:
        """A row for each check that all runs made at nearly the same step, with its index in each run.

        A check pairs only with the nearest one of another run, and the last checks always pair with each other.
        """
        steps = [np.array(curve.steps[:-1]) for curve in self.curves]
        shared = []
        for index, step in enumerate(steps[0] if all(map(len, steps)) else ()):
            nearest = [abs(own - step).argmin() for own in steps]
            at = [own[place] for own, place in zip(steps, nearest, strict=True)]
            if max(at) <= NEAR * min(at) and all(abs(steps[0] - own).argmin() == index for own in at):
                shared.append(nearest)
        return np.array([*shared, [*map(len, steps)]])

    def band(self) -> tuple[np.ndarray, ...]:
        """For each shared check, its earliest step in any run, the mean of its scores, and that mean's interval."""
        runs = list(zip(self.curves, self.shared_checks().T, strict=True))
        steps = np.min([np.take(curve.steps, shared) for curve, shared in runs], axis=0)
        scores = np.array([np.take(curve.scores, shared) for curve, shared in runs])
        return steps, *np.transpose([mean_interval(at_check) for at_check in scores.T])


def by_method(curves: Iterable[Curve]) -> list[Method]:
    """Group runs that can be compared: of one game, one set of rules, one measure and one opponent."""
    grouped: dict[str, list[Curve]] = {}
    runs = sorted(curves, key=lambda curve: curve.seed)
    method_of = {curve.protocol: curve.method for curve in runs}
    if {1, 2} <= method_of.keys():
        raise TrickgymError(
            f"{method_of[1]} was stored under the first protocol, and cannot be ranked among runs of the second; "
            "report it apart, or train it again in a new folder"
        )
    for curve in runs:
        for key in ("game", "options", "measure", "opponent"):
            if getattr(curve, key) != getattr(runs[0], key):
                raise TrickgymError(
                    f"runs in one report must share their {key}: {getattr(runs[0], key)} and {getattr(curve, key)}"
                )
        grouped.setdefault(curve.method, []).append(curve)
    if not grouped:
        raise TrickgymError("there are no runs to report")
    for name, own in grouped.items():
        seeds, lengths = [curve.seed for curve in own], [curve.steps[-1] for curve in own]
        if len(set(seeds)) != len(seeds) or len(seeds) < 2:
            raise TrickgymError(
                f"the method {name} needs two runs or more, each with a seed of its own, not seeds {seeds}"
            )
        if max(lengths) > NEAR * min(lengths):
            raise TrickgymError(f"the runs of {name} must be equally long, to within a tenth, not {lengths} steps")
    return [Method(name, tuple(own)) for name, own in grouped.items()]


def at_equal_decisions(methods: Sequence[Method]) -> list[Method]:
    """The methods with their curves cut at the last check that all runs share, or none of them if there is no such.

    A check before any training does not count, and no score is made up between two checks.
    """
    curves = [curve for method in methods for curve in method.curves]

    def nearest(curve: Curve, step: int) -> int:
        """A run's last check has the most deals, so it is taken whenever it is near enough."""
        ends_here = curve.steps[-1] <= NEAR * step
        return len(curve.steps) - 1 if ends_here else int(abs(np.array(curve.steps) - step).argmin())

    def cut(curve: Curve, step: int) -> Curve:
        end = nearest(curve, step) + 1
        return replace(curve, steps=curve.steps[:end], scores=curve.scores[:end])

    is_trained = any(curve.steps[-1] for curve in curves)
    for step in reversed(min(curves, key=lambda curve: curve.steps[-1]).steps):
        at = [curve.steps[nearest(curve, step)] for curve in curves]
        if max(at) <= NEAR * min(at) and (step or not is_trained):
            return [Method(own.name, tuple(cut(curve, step) for curve in own.curves)) for own in methods]
    return []


def stored_config(run: Path) -> dict[str, Any]:
    """What the policy in a run's folder says of its config, if anything."""
    notes = read_tensors(run / POLICY_FILE, "checkpoint", LARGEST_POLICY)[1] if (run / POLICY_FILE).exists() else {}
    with files.naming_faults("checkpoint", run / POLICY_FILE):
        return dict(notes.get("training", {}).get("config", {}))
