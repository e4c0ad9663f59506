"""Values: the types that records may hold, their canonical bytes and their JSON form."""
