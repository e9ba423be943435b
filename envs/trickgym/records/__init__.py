"""Saved games, and moves as people write them."""
