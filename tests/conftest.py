"""Set-up for the whole suite. It runs before numba is imported, and subprocesses inherit it."""

import hashlib
import os
import signal
from pathlib import Path

from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent


def _hash_of_kernel_sources():
    files = sorted(file for name in ("neatgym", "envs", "plugins") for file in (ROOT / name).rglob("*.py"))
    sources = [source for source in map(Path.read_bytes, files) if b"kernel" in source or b"numba" in source]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


# numba's cache misses an edit to a callee in another file, and would have the tests run old machine code.
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache" / _hash_of_kernel_sources()))

# A first example may have to wait for the compiler.
settings.register_profile(
    "neatgym", deadline=None, derandomize=True, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("neatgym")

# A shell starts a background job with Ctrl-C ignored. Subprocesses would inherit that, but not a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
