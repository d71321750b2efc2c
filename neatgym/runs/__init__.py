"""A run: its settings, plugins, loop and files."""
