"""Experiments that are made of runs: several seeds, the benchmark's protocol, and exploiters."""
