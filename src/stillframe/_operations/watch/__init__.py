"""Capturing a source again whenever it changes."""
