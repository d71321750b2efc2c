"""Fast neuroevolution for Gymnasium, with selection, weights and fitness as plugins."""

import lazy_loader

import neatgym_envs  # noqa: F401  (registers the environment ids)

# The public names, listed in __init__.pyi, load on first use: `import neatgym` doesn't wait for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
