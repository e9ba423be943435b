"""How a mixture knows one seat's game from another's. The numbers of an observation cannot tell it."""

from collections.abc import Mapping
from typing import Any, Self


class Sitting:
    """One seat in one game. It holds nothing, and only its identity matters."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # a copy of an environment carries on the same game

    def mark(self, seen: Mapping[str, Any]) -> "Observation":
        observation = Observation(seen)
        observation.sitting = self
        return observation


class Observation(dict[str, Any]):
    """The dict that an agent acts on, marked with whose it is."""

    sitting: Sitting
