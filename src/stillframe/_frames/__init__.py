"""Snapshots of stack frames, and what changed between two."""
