"""What stands behind `stillframe.langgraph`."""
