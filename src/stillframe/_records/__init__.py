"""Records: their keys and shapes, and how a state holds them."""
