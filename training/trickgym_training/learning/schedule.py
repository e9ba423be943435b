"""What changes with a run's progress."""

from dataclasses import dataclass
from typing import Literal

from trickgym_training.common.settings import Settings

GENTLE_RATE = 0.1  # of the learning rate, for weights that are already trained


@dataclass
class Schedule:
    """`progress` runs from 0 to 1. The weights are "new", or are trained and go on at the "full" or a "gentle" rate."""

    settings: Settings
    weights: Literal["new", "full", "gentle"]
    explores: bool = True
    progress: float = 0.0

    def between(self, first: float, last: float) -> float:
        """A value that moves linearly over the run. Unless the run `explores`, it stays at the last."""
        return first + self.progress * (last - first) if self.explores else last

    def learning_rate(self, is_new: bool = False) -> float:
        """Trained weights start slowly, to wait for the critic, which `is_new` because no checkpoint holds it."""
        first, last = self.settings.learning_rate, self.settings.final_learning_rate
        rate = first + self.progress * (last - first)
        if is_new or self.weights == "new":
            return rate
        if self.weights == "gentle":
            return rate * GENTLE_RATE * min(0.1 + 9 * self.progress, 1)
        return rate * min(0.01 + 20 * self.progress, 1)
