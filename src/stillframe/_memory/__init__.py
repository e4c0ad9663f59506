"""Agent memory: atoms, and reading and changing them."""
