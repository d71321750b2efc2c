"""For long episodes that always start alike: keep what a parent did well, and change how it ended."""

from typing import Annotated, ClassVar

from pydantic import Field

import neatgym
from neatgym_plugins.weights.mend.mending import Mending
from neatgym_plugins.weights.neat import Neat


class Mend(Neat):
    """For long episodes that always start alike: a child plays as its parent did, and changes the ending.

    Each child draws a moment shortly before the end of its parent's episode, and gets a structural mutation
    that first changes an action there. Unless the task is `deterministic` there is no one episode to mend,
    and this is the same as `neat`.
    """

    tries: Annotated[int, Field(ge=1, le=100_000)] = 200
    """How many mutations a child chooses from. It is fewer if all together would pass three million genes."""
    lead: Annotated[float, Field(gt=0, le=1e9)] = 15.0
    """The median number of steps from a child's moment to the end of the episode. A few go far back.

    Every second child counts from the last positive reward instead.
    """
    detectors: ClassVar[float] = 0.7
    """The share of children for which a detector is sought."""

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
