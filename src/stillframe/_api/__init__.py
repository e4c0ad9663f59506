"""The public classes. Each method checks the caller's role and calls one operation."""
