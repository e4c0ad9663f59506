"""Saying what changed: between two states, and in one record over time."""
