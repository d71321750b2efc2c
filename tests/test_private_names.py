"""What we rely on in libraries beyond their public names. Run these before raising an upper bound.

test_compiled_cache.py does the same for numba's cache.
"""

import cmaes
import numba
import numpy as np
import pytest

import neatgym
from neatgym.core.native import call
from neatgym.genomes.functions import Activation
from neatgym_envs import compiled
from neatgym_plugins.search.cma import _LEARNED


@pytest.mark.parametrize("kernel", [neatgym.kernel, compiled.kernel], ids=["agent", "envs"])
def test_kernels_count_no_references(kernel):
    def walk(values):
        kept = values
        for _ in range(len(values)):
            kept = kept[1:]
        return len(kept)

    # Code that came from the cache can't be inspected.
    uncached = numba.jit(**kernel(walk).targetoptions)
    for decorate, counts in ((numba.njit, True), (uncached, False)):
        function = decorate(walk)
        assert function(np.ones(3)) == 0
        assert ("NRT_" in function.inspect_llvm(function.signatures[0])) == counts


def test_a_kernel_calls_a_function_by_its_address_and_survives_its_error():
    def halved(x):
        if x == 7:
            raise ValueError
        return x / 2

    calling, address = numba.njit(lambda at, x: call(at, (x,))), Activation(halved, "halved").address
    assert calling(address, 3.0) == 1.5 and np.isnan(calling(address, 7.0))


@pytest.mark.parametrize("kind", [cmaes.CMA, cmaes.SepCMA])
def test_an_optimisers_numbers_and_arrays_are_its_whole_state(kind):
    """The weights `cma` save these attributes, and put them into a new optimiser."""

    def new():
        return kind(np.zeros(5), 0.5, population_size=8, seed=0)

    def generation(optimiser, seed):
        optimiser.reseed_rng(seed)
        samples = [optimiser.ask() for _ in range(8)]
        optimiser.tell([(sample, np.sum((sample - np.arange(5)) ** 2)) for sample in samples])
        return samples

    unbroken, rebuilt = new(), new()
    for seed in range(20):
        np.testing.assert_array_equal(generation(unbroken, seed), generation(rebuilt, seed))
        saved = {name: getattr(rebuilt, name) for name in _LEARNED}
        rebuilt = new()
        vars(rebuilt).update(saved)
    np.testing.assert_allclose(rebuilt.mean, np.arange(5), atol=1)
