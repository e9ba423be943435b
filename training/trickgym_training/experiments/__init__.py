"""Experiments that are made of runs: tuning, several seeds, the benchmark's protocol, and exploiters."""
