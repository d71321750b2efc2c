import numpy as np

import neatgym


class SelfAdaptive(neatgym.Weights):
    """Each genome inherits the size of its own mutations."""

    first_step: neatgym.Positive = 0.5

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        steps = self.state.get("steps", np.full(brood.parents.size, self.first_step))[brood.fitter]
        steps[brood.elites :] *= rng.lognormal(0, 0.2, len(steps) - brood.elites)
        self.state["steps"] = steps = steps.clip(0.001, 10)
        owners = brood.children.owners
        brood.weights[:] += rng.normal(0, steps[owners[owners >= brood.elites]])
