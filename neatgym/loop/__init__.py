"""A run: scoring each generation, and choosing the champion."""
