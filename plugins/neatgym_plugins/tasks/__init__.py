"""Named tasks: an environment or a data set, default settings, and a test of "solved"."""
