"""Which blank node of one state is which of another."""
