import numpy as np
from gymnasium.spaces import Box

import neatgym

VOTES = np.indices((2,) * 5).reshape(5, -1).T


def judge(outputs: np.ndarray) -> dict[str, np.ndarray]:
    return {"return": ((outputs[:, :, 0] > 0.5) == (VOTES.sum(axis=1) >= 3)).mean(axis=1)}


MAJORITY = neatgym.Task(
    table=neatgym.Table(VOTES, Box(0, 1, (1,)), judge),
    description="Say whether most of five bits are set.",
    defaults={"deterministic": True},
    solved=lambda trial: bool((trial.episodes["return"] == 1).all()),
)
