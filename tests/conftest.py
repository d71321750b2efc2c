"""Set-up for the whole suite."""

import signal

from hypothesis import HealthCheck, settings

# A first example may have to wait for the compiler.
settings.register_profile(
    "neatgym", deadline=None, derandomize=True, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("neatgym")

# A shell starts a background job with Ctrl-C ignored. Subprocesses would inherit that, but not a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
