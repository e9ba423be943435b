"""The policy network: its layers, and the compiled code that runs them on the CPU."""
