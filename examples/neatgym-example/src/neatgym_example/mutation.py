import numpy as np

import neatgym


class Shortcut(neatgym.Mutation):
    """A child may gain a weak link from an input straight to an output."""

    shortcut: neatgym.Share = 0.0

    def mutate(self, offspring: neatgym.Offspring, rng: np.random.Generator) -> neatgym.Offspring:
        layout, children = self.setup.layout, offspring.pick(self.shortcut, rng)
        inputs = rng.integers(layout.inputs, size=len(children))
        outputs = layout.inputs + 1 + rng.integers(layout.outputs, size=len(children))
        return offspring.with_links(children, inputs, outputs, rng.normal(0, 0.1, len(children)))
