"""Importing this registers the games with pyspiel, as `trickgym_okinawa` and so on."""

from trickgym.interop.openspiel import SpielGame, SpielState

__all__ = ["SpielGame", "SpielState"]
