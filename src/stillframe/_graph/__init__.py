"""Knowledge graphs: entities, relationships and claims."""
