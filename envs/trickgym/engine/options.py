"""Rule options: their defaults, their allowed values and how a game state stores them."""

from dataclasses import dataclass

from trickgym.support.errors import TrickgymError, check_flag, whole_number

Value = bool | int | str

POINTS, WIN, RAW = range(3)
MOST_DEALS = 1_000
HIGHEST_TARGET = 1_000_000

# These change when a game ends or what it pays, but never how a deal is played or scored.
FREE_OPTIONS = ("max_deals", "target", "reward")


@dataclass(frozen=True)
class Option:
    """A rule option, for a game's `OPTIONS`. The state must have an `"i8"` member of its name, in which the rules find
    its value.

    Attributes:
        name: What users give it as, in Python and as a flag. An option named `players` sets the number of players.
        default: Its usual value, whose type is its type: a flag, a whole number or a word. The state holds a flag as 0
            or 1, and a word as its place in `words`.
        meaning: A few words for the help and the docs.
        span: The least and the most that a number may be.
        words: What a word may be.
        added_later: Whether it is newer than its game's release. Files then leave it out while it has its default.
    """

    name: str
    default: Value
    meaning: str
    span: tuple[int, int] = (0, 1)
    words: tuple[str, ...] = ()
    added_later: bool = False

    @property
    def allowed(self) -> str:
        if isinstance(self.default, bool):
            return "True or False"
        if self.words:
            return " or ".join(f'"{word}"' for word in self.words)
        low, high = self.span
        return f"{low} or {high}" if high == low + 1 else f"{low:,} to {high:,}"

    def check(self, value: object) -> Value:
        """`value` as a plain Python value, if it is allowed."""
        if isinstance(self.default, bool):
            return check_flag(self.name, value)
        if not self.words:
            return whole_number(self.name, value, *self.span)
        if isinstance(value, str) and value in self.words:
            return str(value)
        raise TrickgymError(f"{self.name} must be {self.allowed}, not {value!r}")

    def to_member(self, value: Value) -> int:
        return self.words.index(value) if isinstance(value, str) else int(value)

    def from_member(self, stored: int) -> Value:
        return self.words[stored] if self.words else type(self.default)(stored)


REWARD = Option("reward", "points", "What the rewards are", words=("points", "win", "raw"))


def max_deals(default: int) -> Option:
    """The option `max_deals`, which every game's `OPTIONS` must include. The engine ends the game after that many
    deals."""
    return Option("max_deals", default, "The game ends after this many deals", (1, MOST_DEALS))


def target(default: int) -> Option:
    """The option `target`, for a game that is a race to a score. It needs a member of that name, and the game's
    `is_over` must test it. Give the layout a `digits` field named `target` too, so that a network can tell how near
    the end is."""
    return Option("target", default, "The score that ends the game", (1, HIGHEST_TARGET))
