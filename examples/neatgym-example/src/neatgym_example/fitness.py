import numpy as np

import neatgym


def worst(episodes: neatgym.Episodes) -> np.ndarray:
    """The return of a genome's worst episode."""
    return episodes["return"].min(axis=1)
