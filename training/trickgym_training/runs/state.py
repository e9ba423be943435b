"""All that a run needs to carry on, as a safetensors file. Nothing is pickled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trickgym import TrickgymError
from trickgym.support.errors import check_version, whole_number
from trickgym.support.tensors import pack_tensors, unpack_tensors
from trickgym_training.common.ranks import Ranks
from trickgym_training.runs import capture
from trickgym_training.runs.config import MOST_STEPS, Config
from trickgym_training.runs.migration import tree_of_version_1
from trickgym_training.runs.recipes import read_config

FORMAT_VERSION = 2

Points = list[tuple[int, float]]  # steps, and a check's figure there


@dataclass
class RunState:
    """A run between two rollouts. `curves` are by opponent, and `trees` hold each rank's algorithm."""

    config: Config
    steps: int = 0
    seconds: float = 0.0
    curves: dict[str, Points] = field(default_factory=dict)
    trees: list[capture.Tree] = field(default_factory=list)

    def keep(self, algorithm: object, ranks: Ranks) -> None:
        """Every rank calls this, and sends the others its own."""
        self.trees = [capture.capture(algorithm)]
        if ranks.size > 1:
            arrays, entries = capture.to_arrays(self.trees[0])
            own = pack_tensors(arrays, {"tree": entries})
            unpacked = [unpack_tensors(ranks.data(own, rank), rank, "rank's state") for rank in range(ranks.size)]
            self.trees = [capture.from_arrays(arrays, notes["tree"]) for arrays, notes in unpacked]

    def restore(self, algorithm: object, ranks: Ranks) -> None:
        try:
            capture.restore(algorithm, self.trees[ranks.rank % len(self.trees)], ranks.device)
        except (LookupError, TypeError, ValueError, RuntimeError, AttributeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
            raise TrickgymError(
                f"the run's state is broken, or is not of this algorithm and network: {cause}"
            ) from error

    def to_bytes(self) -> bytes:
        arrays, entries = capture.to_arrays(self.trees)
        progress = {"steps": self.steps, "seconds": self.seconds, "curves": self.curves, "ranks": entries}
        return pack_tensors(
            arrays, {"format": "run", "version": FORMAT_VERSION, "config": self.config.stored(), **progress}
        )

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> "RunState":
        arrays, stored = unpack_tensors(data, source, "run's state")
        try:
            check_version(stored, "run", FORMAT_VERSION)
            config, steps = read_config(stored["config"]), _steps(stored["steps"])
            if stored["version"] == 1:
                curves, trees = {"rule": stored["curve"]}, [tree_of_version_1(config, steps, arrays)]
            else:
                curves, trees = stored["curves"], list(capture.from_arrays(arrays, stored["ranks"]))
            if not 0 <= stored["seconds"] < np.inf or not trees:
                raise TrickgymError(f"it holds {stored['seconds']} seconds of {len(trees)} ranks")
            curves = {name: [(_steps(at), float(figure)) for at, figure in own] for name, own in curves.items()}
            return cls(config, steps, stored["seconds"], curves, trees)
        except KeyError as error:
            raise TrickgymError(f"cannot resume from {source}: it lacks {error}") from error
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            raise TrickgymError(f"cannot resume from {source}: {error}") from error


def _steps(value: Any) -> int:
    return whole_number("its steps", value, 0, 2 * MOST_STEPS)
