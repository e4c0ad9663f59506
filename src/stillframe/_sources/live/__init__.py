"""The live sources, such as database servers. `interface.py` says what one implements."""
