"""The short game: one deal of two-player `okinawa_pots` with two or three ranks.

With three ranks it has far too many positions to unfold one by one, so its tree is built from what its rules repeat.
"""
