"""Measures this machine's limits and braid in the same run. docs/speed.md has the method."""
