"""From genomes to networks, from observations to actions, and the policy."""
