"""ALE's environment, with a seeded reset that doesn't load the ROM again.

Its episodes are exactly ALE's own.
"""

import re
from typing import Any

import numpy as np
from ale_py import ALEState, AtariEnv

# A saved state ends with the sticky actions' Mersenne Twister as text, and then two numbers of four bytes.
_TWISTER = re.compile(rb"....(?:\d+ ){624}624(........)\Z", re.DOTALL)
_LENGTH_AT = slice(24, 28)
"""Where it holds the length of all between there and those two numbers."""


class QuickAtari(AtariEnv):
    """Loading takes longer than many an episode, and all that a seed changes in it is one generator."""

    _loaded: bytes | None = None
    """The state after a load, if reseeding it gives what a load with that seed does."""

    def load_game(self) -> None:
        seed = self.ale.getInt("random_seed") % 2**32
        if self._loaded is not None and (state := _reseeded(self._loaded, seed)):
            self.ale.restoreState(ALEState(state))
            return
        super().load_game()
        state = self.ale.cloneState(include_rng=True).serialize()
        # Another C++ library may write the generator otherwise.
        self._loaded = state if _reseeded(state, seed) == state else None


def _reseeded(state: bytes, seed: int) -> bytes | None:
    found = _TWISTER.match(state, max(0, state.rfind(b"\0\0", 0, -8) - 2))
    if found is None:
        return None
    twister: Any = np.random.RandomState(seed).get_state()
    text = " ".join(map(str, [*twister[1].tolist(), 624])).encode()
    body = state[_LENGTH_AT.stop : found.start()] + _length(text) + text
    return state[: _LENGTH_AT.start] + _length(body) + body + found[1]


def _length(content: bytes) -> bytes:
    return len(content).to_bytes(4, "little")
