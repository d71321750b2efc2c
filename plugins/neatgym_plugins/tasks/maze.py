"""The deceptive maze."""

import neatgym

MAZE = neatgym.Task(
    env="neatgym/Maze-v0",
    description="Reach the goal of a maze whose reward leads into a dead end. Try --fitness novelty.",
    defaults={"deterministic": True, "generations": 500},
    solved=lambda trial: bool(trial.episodes["reached"].all()),
)
