"""Genomes as flat arrays, and the operations from which breeding is made."""
