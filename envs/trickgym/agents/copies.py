"""Copies of a user's agent, so that what it remembers at one seat is unknown at the others."""

import io
import pickle
import random
import sys
from types import FunctionType
from typing import Any

import numpy as np

from trickgym.agents.base import BatchAgent
from trickgym.core.game import Game
from trickgym.support.errors import TrickgymError, blaming

LARGEST_ARRAY, LARGEST_DICT = 2**17, 500  # in bytes and in entries; beyond these they are weights, and not memory
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)  # copies would all draw the same numbers


def copy_of(agent: Any, name: str) -> Any:
    """A deep copy, but for the parts that `_is_shared`. Unlike `copy.deepcopy`, pickle lets us choose those by kind."""
    shared: list[Any] = []

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not _is_shared(part):
                return None
            if part is agent:
                raise TrickgymError(f"the agent {name} cannot be copied for each seat; give a function that makes it")
            shared.append(np.broadcast_to(part, part.shape) if type(part) is np.ndarray else part)  # read-only
            return len(shared) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shared[place]

    with blaming(f"copying the agent {name} for each seat"):
        Writer(stream := io.BytesIO()).dump(agent)
        return Reader(io.BytesIO(stream.getvalue())).load()


def _is_shared(part: Any) -> bool:
    """Code, weights, random generators, and what cannot be copied, such as a lock or an ONNX session."""
    if type(part) in (str, int, float, bool, tuple, list, set):  # most parts, so they are settled first
        return False
    torch = sys.modules.get("torch")
    if isinstance(part, (type, FunctionType, Game, BatchAgent, *GENERATORS)):
        return True
    if torch and isinstance(part, torch.nn.Parameter | torch.Generator):
        return True
    if isinstance(part, np.ndarray) or (torch and isinstance(part, torch.Tensor)):
        return part.nbytes > LARGEST_ARRAY
    if isinstance(part, dict):
        return len(part) > LARGEST_DICT
    try:
        part.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    except Exception:
        return True
    return False
