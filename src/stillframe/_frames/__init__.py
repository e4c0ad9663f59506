"""Taking snapshots of stack frames, and comparing them."""
