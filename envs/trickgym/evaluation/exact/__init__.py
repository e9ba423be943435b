"""Exact best responses and equilibria, for one deal of two-player three-pot Okinawa with a short pack."""
