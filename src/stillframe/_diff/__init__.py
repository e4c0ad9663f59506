"""Comparison and merging of values, field by field."""
