"""A game with its options, one table of it, and a batch of tables."""
