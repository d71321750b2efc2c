"""The ways to play episodes. For the same jobs, every route gives the same outcome."""
