"""All chance in a run comes from its seed, a purpose and a generation, so no generator needs saving."""

import numpy as np

FOUNDING, SEARCH, PRACTICE, SCALING, TRAINING, VALIDATION, CONFIRMATION, FINAL, TEST, SURVEY = range(10)

_RANGE = 2**27


def generator(seed: int, purpose: int, generation: int = 0) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(purpose, generation))))


def for_episodes(rng: np.random.Generator, purpose: int, count: int) -> list[int]:
    """Each purpose has a range of its own, above the small seeds that people pick and below 2³¹."""
    return (rng.integers(_RANGE, size=count) + (purpose + 1) * _RANGE).tolist()
