"""Byte offsets of the parts of a text, and edits that change one part and keep the rest.

These modules know syntaxes (JSON, XML, lines), and nothing of records. They take UTF-8 that a
reader has already accepted; `source_text.py` provides that for a file in any encoding.
"""
