"""The built-in games. Each is a folder that provides a `SPEC`, just as a game from outside does."""

from trickgym.games import chamberlain, okinawa, okinawa_pots, registry

for _game in (okinawa, chamberlain, okinawa_pots):
    registry.register(_game.SPEC)
