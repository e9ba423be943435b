"""Training for trickgym, in torch."""

from trickgym.support.errors import require

require("train", "torch", "tensorboard", "pydantic", "filelock")

from trickgym_training.experiments.exploiter import Exploit, exploit  # noqa: E402
from trickgym_training.experiments.seeds import train_seeds  # noqa: E402
from trickgym_training.runs.config import Config  # noqa: E402
from trickgym_training.runs.recipes import load_config  # noqa: E402
from trickgym_training.runs.run import Run, train  # noqa: E402

__all__ = ["Config", "Exploit", "Run", "exploit", "load_config", "train", "train_seeds"]
