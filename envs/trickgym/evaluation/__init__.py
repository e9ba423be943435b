"""Duplicate matches, and what can be said from them."""
