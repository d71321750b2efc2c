"""Changes of structure, beside NEAT's own."""
