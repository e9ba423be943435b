"""The games. Each is a folder that provides a `SPEC`, and one name here."""

from importlib import import_module

from trickgym.engine.contract import Spec
from trickgym.support.errors import unknown

NAMES = ("okinawa", "chamberlain", "okinawa_pots")

SPECS: dict[str, Spec] = {name: import_module(f"{__name__}.{name}").SPEC for name in NAMES}


def find(name: object) -> Spec:
    """The game called `name`: `okinawa`, `okinawa-v0` or `trickgym/okinawa-v0`."""
    for spec in SPECS.values():
        if name in (spec.name, spec.id, f"trickgym/{spec.id}"):
            return spec
    raise unknown("game", name, SPECS)
