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
    """A rule option. Its default's type is its type: a flag, a number in `span`, or a word of `words`."""

    name: str
    default: Value
    meaning: str
    span: tuple[int, int] = (0, 1)
    words: tuple[str, ...] = ()
    added_later: bool = False  # than its game's release, so files leave it out while it has its default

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
    return Option("max_deals", default, "The game ends after this many deals", (1, MOST_DEALS))


def target(default: int) -> Option:
    return Option("target", default, "The score that ends the game", (1, HIGHEST_TARGET))
