"""A training run: its config, its loop, its files and its log. Nothing here knows an algorithm."""
