"""Agents: the interface, the built-in ones, and seating them at tables."""
