"""Generalised advantage estimates for seats that take turns, with no discount."""

import numpy as np
from numpy.typing import NDArray


def advantages_by_seat(
    seats: NDArray[np.int64],
    values: np.ndarray,
    rewards: np.ndarray,
    ends: NDArray[np.bool_],
    gae_lambda: float,
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The advantage of each decision along its own seat's decisions, and whether it is known.

    `seats`, `values` and `ends` are steps × tables, and `rewards` has a further axis of seats. A decision earns
    all that its seat is paid until that seat's next decision, or the episode's end. If the rollout holds
    neither, its advantage is unknown, and it only lends its value to the decision before.
    """
    steps, tables = seats.shape
    advantages, known = np.zeros((steps, tables), np.float32), np.zeros((steps, tables), bool)
    ahead = np.zeros(rewards.shape[1:])  # for each seat, the λ-return from here on
    has_future, table = np.zeros(rewards.shape[1:], bool), np.arange(tables)
    for step in reversed(range(steps)):
        ahead[ends[step]], has_future[ends[step]] = 0, True
        ahead += rewards[step]
        mover = table, seats[step]
        known[step] = has_future[mover]
        advantages[step] = np.where(known[step], ahead[mover] - values[step], 0)
        ahead[mover], has_future[mover] = values[step] + gae_lambda * advantages[step], True
    return advantages, known
