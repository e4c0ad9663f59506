"""Things outside that are captured and restored: one module per format."""
