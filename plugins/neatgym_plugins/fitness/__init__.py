"""How episodes are scored."""
