"""Importing this registers the games with pyspiel, as `trickgym_okinawa` and so on."""

import trickgym.interop.openspiel  # noqa: F401
