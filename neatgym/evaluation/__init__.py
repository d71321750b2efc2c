"""From episodes to fitness, the champion and the test score."""
