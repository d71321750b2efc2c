"""Who survives and who mates."""
