"""For long episodes that always start alike: keep what a parent did well, and change how it ended."""

from typing import Annotated

from pydantic import Field

import neatgym
from neatgym_plugins.weights.mend.mending import Mending
from neatgym_plugins.weights.neat import Neat


class Mend(Neat):
    """Weights are genes, and each child's new structure takes effect shortly before its parent's end.

    A child first changes an action about `lead` steps before the episode ends: by a new node that detects
    that moment, or by the best of `tries` ordinary mutations. In a task that isn't deterministic there is no
    one episode to mend, and this is `neat`.
    """

    tries: Annotated[int, Field(ge=1, le=100_000)] = 200
    lead: Annotated[float, Field(gt=0, le=1e9)] = 15.0
    """The median. Each child draws its own."""
    detectors: neatgym.Share = 0.7

    def check(self) -> None:
        structure = self.setup.settings.structure
        if self.setup.deterministic and any(
            getattr(structure, key, None) for key in ("prune", "duplicate_module")
        ):
            raise neatgym.NeatgymError(
                "the weights 'mend' make all the structural mutations themselves, so structure.prune and "
                "structure.duplicate_module would do nothing"
            )

    def structure(self, structure: neatgym.Structure) -> neatgym.Structure:
        # Mending does all the structural mutation.
        return structure.model_copy(update={"fixed": True}) if self.setup.deterministic else structure

    def develop(self, candidates: neatgym.Candidates, lab: neatgym.Lab) -> neatgym.Candidates:
        genomes = candidates.genomes
        if not self.setup.deterministic or lab.generation == 0 or lab.elites == genomes.size:
            return candidates
        # A table's rows have no order, and so no end.
        if not self.setup.has_env or self.setup.settings.structure.fixed:
            return candidates._replace(genomes=lab.mutate(genomes))
        return candidates._replace(
            genomes=Mending(genomes, self.setup, lab, self.lead).mutants(self.tries, self.detectors)
        )
