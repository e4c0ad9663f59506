"""The files and live stores that are captured and restored. `registry.py` lists them."""
