"""The hooks by which a plugin watches or sets up a run, each marked with `@neatgym.hookimpl`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from neatgym.core.hooks import hookspec
from neatgym.evaluation.history import Generation
from neatgym.evaluation.survey import Survey
from neatgym.runs.loop import Run
from neatgym.runs.results import Result

if TYPE_CHECKING:
    from neatgym.runs.stored import StoredRun


@hookspec(firstresult=True)
def neatgym_defaults(survey: Survey) -> Mapping[str, Any] | None:
    """A new run on an environment is being set up. Return settings that suit it, or None.

    The first plugin that returns any decides. The task's and the user's settings override them, and they are
    saved with the rest.
    """


@hookspec
def neatgym_run_start(run: Run) -> None:
    """A run is about to play its first generation, or its first since it was resumed."""


@hookspec
def neatgym_generation_end(run: Run, generation: Generation) -> None:
    """A generation was scored. `generation` is its row of the history, and `run.policy()` the champion."""


@hookspec
def neatgym_run_end(run: Run, result: Result) -> None:
    """The run reached its end. It isn't called after an error or an interruption."""


@hookspec
def neatgym_charts(stored: StoredRun) -> Iterable[tuple[str, str]] | None:
    """A report is being written. Return a title and an SVG picture for each chart to add."""
