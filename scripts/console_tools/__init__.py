"""Driving the console in a real browser: for its tests, its screenshot and its timing."""
