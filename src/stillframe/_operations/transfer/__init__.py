"""`push` and `pull`: one copy of history from an origin to a destination, in either direction."""
