"""Random numbers: SplitMix64 (Steele, Lea and Flood, 2014), whose whole state is an array of one uint64."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from trickgym.engine.jit import compiled
from trickgym.support.errors import whole_number

Rng = NDArray[np.uint64]


class Stream(IntEnum):
    """What the numbers are for. Streams are independent of one another, even from equal seeds."""

    DECKS = 0
    AGENTS = 1
    EVALUATION = 2
    WORLDS = 3
    SEATING = 4
    TRAINING = 5


def check_seed(seed: int | None) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


def seeds(seed: int | None, stream: Stream, n: int = 1) -> Rng:
    """`n` generator states. The first ones do not depend on `n`; `seed=None` takes fresh entropy."""
    sequence = np.random.SeedSequence(check_seed(seed), spawn_key=(int(stream),))
    return sequence.generate_state(n, np.uint64).view(np.uint64)


def generator(seed: int | None, stream: Stream) -> np.random.Generator:
    """A NumPy generator for code that is not compiled."""
    return np.random.default_rng(seeds(seed, stream, 2))


@compiled
def _next_word(rng: Rng) -> np.uint64:
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    word = rng[0]
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@compiled
def uniform(rng: Rng) -> float:
    """A number in [0, 1)."""
    return np.int64(_next_word(rng) >> np.uint64(11)) * 2.0**-53


@compiled
def fraction(rng: Rng) -> int:
    """A number in [0, 1), in units of 2⁻⁵⁶."""
    return np.int64(_next_word(rng) >> np.uint64(8))  # type: ignore[return-value]


@compiled
def split(part: int, n: int) -> tuple[int, int]:
    """From a `fraction`: a whole number below `n`, which is at most 128, and the fraction that is left over."""
    return part * n >> 56, part * n & (1 << 56) - 1


@compiled
def below(rng: Rng, n: int) -> int:
    return split(fraction(rng), n)[0]
