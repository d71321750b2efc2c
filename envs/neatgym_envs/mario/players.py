"""The baseline that an evolved player has to beat."""

from typing import Any

import numpy as np

from neatgym_envs.mario.pad import BUTTONS


class BlindPlayer:
    """Holds right, B and A whatever it sees: it runs, and jumps again each time that it lands."""

    def reset(self) -> None:
        """Start an episode. This player has no memory to clear."""

    def act(self, observation: np.ndarray, info: dict[str, Any] | None = None) -> np.ndarray:
        return np.array([button in ("right", "B", "A") for button in BUTTONS], dtype=np.int8)
