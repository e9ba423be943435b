"""Text that is safe to print: on a terminal that lacks our symbols, and with users' names in it."""

import codecs
import re
import sys

STAND_INS = dict(zip("♣♦♥♠▒█≠›−–×→←≥", "CDHS##!>--x><>", strict=True))
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
PLAIN = "trickgym-plain"  # a name for `errors=`


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(STAND_INS.get(character, "?") for character in error.object[error.start : error.end]), error.end


codecs.register_error(PLAIN, _stand_in)


def printable(text: object) -> str:
    """With control characters other than the line end spelt out, so that a name cannot steer the terminal."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: object = "") -> None:
    """Print in whatever encoding standard output has."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(printable(text).encode(encoding, PLAIN).decode(encoding))
