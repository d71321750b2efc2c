"""The seam for structural mutation, and NEAT's own operator."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neatgym.core.settings import Structure
from neatgym.evaluation.candidates import Evaluation
from neatgym.evaluation.strategy import Strategy
from neatgym.genomes.founding import Topology
from neatgym.genomes.genomes import LINK, UNNUMBERED, Genomes
from neatgym.genomes.mutation import Mutator, Sources
from neatgym.search.selection import Parents

MUTATION = "mutation "
"""Before a mutation's name, among a run's strategies."""


class Offspring(NamedTuple):
    """A generation under mutation. Each of the run's mutations hands it on to the next."""

    genomes: Genomes
    """They are the mutation's to change or to use up."""
    elites: int
    """The first `elites` must stay as they are."""
    origins: np.ndarray
    """Each genome's place in the generation. Where a child is tried several times, the copies share it."""
    structure: Structure
    """The rates of mutation. No later mutation acts once it is `fixed`."""
    sources: Sources
    """The inputs from which a new link may start, as `Sources`."""
    mutator: Mutator
    """It hands out innovation numbers and node ids."""

    def pick(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """The indices of about that share of the genomes that may change."""
        return self.elites + np.flatnonzero(rng.random(self.genomes.size - self.elites) < share)

    def with_links(
        self, owners: ArrayLike, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike
    ) -> Offspring:
        """Each owner gains a link, unless it has that one already or has reached `max_links`."""
        genomes, (owners, *columns) = (
            self.genomes,
            map(np.ravel, np.broadcast_arrays(owners, sources, targets, weights)),
        )
        links = np.zeros(len(owners), LINK)
        links["source"], links["target"], links["weight"] = columns
        links["innovation"], links["enabled"] = UNNUMBERED, True
        old, new = (
            np.column_stack([whose, genes["source"], genes["target"]])
            for whose, genes in ((genomes.owners, genomes.links), (owners, links))
        )
        old = old[np.isin(old[:, 0], owners)]
        firsts = np.unique(np.vstack([old, new]), axis=0, return_index=True)[1] - len(old)
        # In the order of their owners, so that each one's count of new links can be told.
        kept = firsts[firsts >= 0]
        gained = np.arange(len(kept)) - owners[kept].searchsorted(owners[kept])
        kept = kept[genomes.link_counts[owners[kept]] + gained < self.structure.max_links]
        return self._replace(
            genomes=genomes.with_genes(owners[kept], links[kept], kept[:0], genomes.nodes[:0])
        )


class Mutation(Strategy):
    """The strategy that changes the structure of children.

    Its fields are keys of `structure`, and giving one a value other than its default switches it on.
    """

    def start(self, topology: Topology) -> Topology:
        """What genomes start with, in the first generation and in a restart."""
        return topology

    def plan(self, parents: Parents, genomes: Genomes, evaluation: Evaluation) -> Parents:
        """See a generation's scores and who is to mate, before crossover. It may change the couples."""
        return parents

    def mutate(self, offspring: Offspring, rng: np.random.Generator) -> Offspring:
        """Change the children, and return the `Offspring`. New links may be left `UNNUMBERED`."""
        raise NotImplementedError


class NeatMutation(Mutation):
    """NEAT's mutation: links and nodes are added, removed and toggled, at the rates in `structure`."""

    def mutate(self, offspring: Offspring, rng: np.random.Generator) -> Offspring:
        genomes, elites, origins, structure, sources, mutator = offspring
        return Offspring(
            mutator.mutate(genomes, elites, structure, sources, rng),
            elites,
            origins,
            structure,
            sources,
            mutator,
        )
