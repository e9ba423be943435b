"""Experiments that are made of runs: several seeds, and exploiters."""
