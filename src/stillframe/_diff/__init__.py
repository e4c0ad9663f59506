"""Comparison of values, field by field."""
