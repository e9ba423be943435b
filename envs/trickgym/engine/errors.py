"""The errors that bad input raises, and the checks that many callers share."""

import difflib
from collections.abc import Iterable
from numbers import Integral

import numpy as np


class TrickgymError(ValueError):
    """Bad input. The message names the cause and says what is allowed."""


class IllegalActionError(TrickgymError):
    """An action that the rules do not allow now. Nothing has moved."""


def unknown(kind: str, name: object, allowed: Iterable[str]) -> TrickgymError:
    """The error for a name that is not among `allowed`, with the nearest one if it looks like a typo."""
    names = list(allowed)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return TrickgymError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(names)}")


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise TrickgymError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TrickgymError(f"{name} must be True or False, not {value!r}")
    return bool(value)
