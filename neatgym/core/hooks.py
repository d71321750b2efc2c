"""The markers of neatgym's hooks."""

import pluggy

hookspec = pluggy.HookspecMarker("neatgym")
hookimpl = pluggy.HookimplMarker("neatgym")
"""The decorator that marks a function as a hook. The function must have the hook's name."""
