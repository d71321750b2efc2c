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
    genomes: Genomes
    ids: np.ndarray | None = None
    """Whole numbers from 0.

    In a deterministic task, one that keeps its id from the last generation isn't played.
    """
    plasticity: Plasticity | None = None
    """How weights change during an episode, and so in the saved policy."""
    formula: Callable[[int], str | None] = lambda index: None
    """Gives a candidate's readable description, which is printed with the champion."""
    scaling: np.ndarray | None = None
    """Rows of each input's offset and scale, in place of the run's. They are saved in the policy."""

    def networks(self, layout: Layout) -> Networks:
        return Networks(self.genomes, layout, self.plasticity, self.scaling)


class Evaluation(NamedTuple):
    """Each array has a row for each candidate."""

    generation: int
    fitness: np.ndarray
    """What the search goes by: one number, or one for each objective. Higher is better."""
    merit: np.ndarray
    """The one number by which the champion is chosen. Mostly it is the fitness."""
    best: int
    episodes: Numbers
    """As a fitness is given them. There are none under `Evolution`."""
    records: Mapping[str, np.ndarray]
    """By each recorder's name, what it made of each episode; None for one that wasn't played."""
    stalled: np.ndarray | None = None
    """Under a `Cutoff` with `patience`: for each candidate, whether that ended all its episodes."""
