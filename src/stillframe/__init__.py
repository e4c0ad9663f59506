"""Snapshot, diff and undo for knowledge graphs, agent memory and live variables."""
