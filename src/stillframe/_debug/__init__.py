"""A Debug Adapter Protocol client that can snapshot the frames of any debugger."""
