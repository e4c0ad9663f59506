"""The implementation of `stillframe.aio`, which runs the blocking API on threads."""
