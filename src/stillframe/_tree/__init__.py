"""Merkle structures over blocks: prolly trees of sorted entries, and chunked bytes."""
