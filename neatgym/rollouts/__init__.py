"""Playing episodes: the back ends, and what they record."""
