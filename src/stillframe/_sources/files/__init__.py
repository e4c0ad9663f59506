"""The file formats. `interface.py` says what a format implements."""
