"""Genomes and how they breed."""
