"""What stands behind `stillframe.aio`."""
