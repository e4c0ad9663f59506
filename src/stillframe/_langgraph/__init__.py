"""The implementation of `stillframe.langgraph`."""
