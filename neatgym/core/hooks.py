"""The markers of neatgym's hooks."""

import pluggy

hookspec = pluggy.HookspecMarker("neatgym")
hookimpl = pluggy.HookimplMarker("neatgym")
