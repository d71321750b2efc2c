"""Each species' size and fitness over a run."""

from typing import NamedTuple

import numpy as np

from neatgym.core.state import require


class Species(NamedTuple):
    """One species in one generation."""

    generation: int
    """The generation's number."""
    species: int
    """The species' number. That of one which has died out may be given to a new one."""
    size: int
    """How many genomes it has."""
    best: float
    """Their highest fitness."""
    mean: float
    """Their mean fitness."""


_ROW = np.dtype(list(Species.__annotations__.items()))


class SpeciesHistory:
    def __init__(self, saved: np.ndarray | None = None) -> None:
        """Raises `ValueError` if `saved` isn't what `packed` gave."""
        if saved is not None:
            require(
                saved.dtype == _ROW and saved.ndim == 1 and (saved["size"] > 0).all(),
                "its species are unsound",
            )
        self._packed = np.empty(0, _ROW) if saved is None else saved
        self._loose: list[tuple[int, np.ndarray, np.ndarray, np.ndarray]] = []
        """Generations that nobody has asked for yet. Making rows would slow a small run down."""

    def add(self, generation: int, species: np.ndarray, merit: np.ndarray) -> int:
        """Returns how many there are."""
        sizes = np.bincount(species)
        bests = np.full(len(sizes), -np.inf)
        np.maximum.at(bests, species, merit)
        self._loose.append((generation, sizes, bests, np.bincount(species, merit)))
        return int(np.count_nonzero(sizes))

    def packed(self) -> np.ndarray:
        rows = [
            (generation, number, sizes[number], bests[number], sums[number] / sizes[number])
            for generation, sizes, bests, sums in self._loose
            for number in sizes.nonzero()[0].tolist()
        ]
        self._packed, self._loose = np.append(self._packed, np.array(rows, _ROW)), []
        return self._packed

    def rows(self) -> list[Species]:
        return [Species(*row) for row in self.packed().tolist()]
