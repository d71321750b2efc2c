"""The hooks that a plugin may implement, each marked with `@neatgym.hookimpl`."""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from neatgym.loop.training import Run
    from neatgym.registry import Registry
    from neatgym.results import Generation, Result

hookspec = pluggy.HookspecMarker("neatgym")
hookimpl = pluggy.HookimplMarker("neatgym")


@hookspec
def neatgym_register(registry: "Registry") -> None:
    """Add strategies and tasks by name: `registry.selection`, `.weights`, `.fitness` and `.task`."""


@hookspec
def neatgym_run_start(run: "Run") -> None:
    """A run is about to play its first generation, or its first since it was resumed.

    `run.settings`, `run.history`, `run.seconds` and `run.folder` are there to be read.
    """


@hookspec
def neatgym_generation_end(run: "Run", generation: "Generation") -> None:
    """A generation was scored. `generation` is its row of the history, and `run.policy()` the champion."""


@hookspec
def neatgym_run_end(run: "Run", result: "Result") -> None:
    """The run reached its end. It isn't called after an error or an interruption."""
