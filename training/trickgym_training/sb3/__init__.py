"""Stable-Baselines3: a native vector environment, the suit-sharing policy, and models as agents."""

from trickgym.support.errors import require

require("sb3", "stable_baselines3", "sb3_contrib")

from trickgym_training.sb3.models import as_agent, export
from trickgym_training.sb3.policy import SuitPolicy
from trickgym_training.sb3.vec_env import TrickVecEnv

__all__ = ["SuitPolicy", "TrickVecEnv", "as_agent", "export"]
