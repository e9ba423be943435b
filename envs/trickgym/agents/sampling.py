"""From logits to legal moves, and to their probabilities."""

import math

import numpy as np
from numpy.typing import NDArray

from trickgym.engine.jit import Kernel
from trickgym.engine.rng import Rng, uniform
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.errors import TrickgymError

Logits = NDArray[np.float32]


@Kernel
def _sample(logits: Logits, masks: Rows, rng: Rng, greedy: bool, actions: Ints, log_probs: Logits) -> None:
    legal = np.zeros(masks.shape[1] + 1, np.uint64)
    for row in range(len(masks)):
        size = 0
        for action in range(masks.shape[1]):  # listing them takes no branch, which would be mispredicted
            legal[size], size = action, size + (masks[row, action] != 0)
        choice, top, total = legal[0] if size else np.uint64(0), -math.inf, 0.0
        for place in range(size):
            if logits[row, legal[place]] > top:
                choice, top = legal[place], logits[row, legal[place]]
        for place in range(size):
            weight = math.exp(logits[row, legal[place]] - top)
            total += weight
            if not greedy and uniform(rng) * total < weight:
                choice = legal[place]
        actions[row], log_probs[row] = choice, logits[row, choice] - top - math.log(total)


@Kernel
def _softmax(logits: Logits, masks: Rows, probabilities: Floats) -> None:
    for row in range(len(masks)):
        top, total = -math.inf, 0.0
        for action in range(masks.shape[1]):
            top = max(top, logits[row, action]) if masks[row, action] else top
        for action in range(masks.shape[1]):
            if masks[row, action]:
                probabilities[row, action] = math.exp(logits[row, action] - top)
                total += probabilities[row, action]
        for action in range(masks.shape[1]):
            if masks[row, action]:
                probabilities[row, action] /= total


def _checked(logits: Logits, masks: Rows) -> Logits:
    if logits.shape != masks.shape:
        raise TrickgymError(f"the logits have shape {logits.shape}, but the masks {masks.shape}")
    return np.ascontiguousarray(logits, np.float32)


def sample(logits: Logits, masks: Rows, rng: Rng, greedy: bool = False) -> tuple[Ints, Logits]:
    """A legal action for each row, whatever the logits hold, and the log of its probability."""
    actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(_checked(logits, masks), masks, rng, greedy, actions, log_probs)
    return actions, log_probs


def softmax(logits: Logits, masks: Rows) -> Floats:
    probabilities = np.zeros(masks.shape)
    _softmax(_checked(logits, masks), masks, probabilities)
    return probabilities


def one_hot(actions: Ints, masks: Rows) -> Floats:
    """The probabilities of an agent that is sure to take `actions`."""
    return np.eye(masks.shape[1])[actions] * masks


def are_probabilities(outputs: np.ndarray) -> bool:
    """Whether rows that should be logits have been through a softmax."""
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=0.005))
