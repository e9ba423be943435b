"""Training for trickgym, in torch."""

from trickgym.support.errors import require

require("train", "torch", "tensorboard", "pydantic", "filelock")

from trickgym_training.config import Config  # noqa: E402
from trickgym_training.exploiter import Exploit, exploit  # noqa: E402
from trickgym_training.recipes import load_config  # noqa: E402
from trickgym_training.run import Run, train  # noqa: E402
from trickgym_training.seeds import train_seeds  # noqa: E402

__all__ = ["Config", "Exploit", "Run", "exploit", "load_config", "train", "train_seeds"]
