import numpy as np

import neatgym


class Duel(neatgym.Selection):
    """The best genome survives, and each parent is the fitter of two random genomes."""

    def select(
        self, genomes: neatgym.Genomes, fitness: np.ndarray, rng: np.random.Generator
    ) -> neatgym.Parents:
        one, other = rng.integers(genomes.size, size=(2, 2, genomes.size - 1))
        first, second = np.where(fitness[one] >= fitness[other], one, other)
        return neatgym.Parents(elites=np.array([fitness.argmax()]), first=first, second=second)
