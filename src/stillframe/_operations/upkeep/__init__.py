"""Retention, garbage collection and verification."""
