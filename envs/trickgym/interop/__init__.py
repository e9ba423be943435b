"""Adapters for PettingZoo, Gymnasium and OpenSpiel, each written once for all games."""
