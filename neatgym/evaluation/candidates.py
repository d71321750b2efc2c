"""The two values that pass around the loop: what a search wants scored, and the scores."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.activation import Plasticity
from neatgym.networks.batch import Networks
from neatgym.rollouts.jobs import Numbers


class Candidates(NamedTuple):
    """The genomes that a search wants scored in one generation."""

    genomes: Genomes
    """One for each candidate."""
    ids: np.ndarray | None = None
    """A whole number from 0 for each candidate.

    In a deterministic task, one that keeps its id from the last generation isn't played again.
    """
    plasticity: Plasticity | None = None
    """How weights change during an episode, and so in the saved policy."""
    formula: Callable[[int], str | None] = lambda index: None
    """Gives a candidate's readable description, which is printed with the champion."""
    scaling: np.ndarray | None = None
    """A row of the inputs' offsets and one of their scales, in place of the run's. A champion keeps them."""

    def networks(self, layout: Layout) -> Networks:
        return Networks(self.genomes, layout, self.plasticity, self.scaling)


class Evaluation(NamedTuple):
    """The scores of one generation. Each array has a row for each candidate."""

    generation: int
    """The generation's number, from 0."""
    fitness: np.ndarray
    """What the search goes by: one number, or one for each objective. Higher is better."""
    merit: np.ndarray
    """The one number by which the champion is chosen. Mostly it is the fitness."""
    best: int
    """The index of the best candidate."""
    episodes: Numbers
    """The episodes' numbers, as in `Episodes`. There are none under `Evolution`."""
    records: Mapping[str, np.ndarray]
    """By each recorder's name, what it made of each episode; None for one that wasn't played."""
    stalled: np.ndarray | None = None
    """Under a `Cutoff` with `patience`: for each candidate, whether that ended all its episodes."""
