"""Replacing sensitive values with keyed digests. No I/O."""
