"""Trick-taking card games for reinforcement learning."""

from trickgym.adapters.aec import make
from trickgym.adapters.batch import make_batch
from trickgym.adapters.game import game
