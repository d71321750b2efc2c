"""`compare`: every combination of strategies, on the same seeds."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from neatgym.comparing.combinations import combinations
from neatgym.comparing.standings import Attempt, Comparison, Standing, printable
from neatgym.core.errors import NeatgymError
from neatgym.core.hooks import hookimpl
from neatgym.core.settings import Model, Settings, validated
from neatgym.evaluation.history import Generation
from neatgym.runs import run_folder
from neatgym.runs.api import PathLike, TaskLike, train
from neatgym.runs.loop import Run
from neatgym.runs.registry import Registry
from neatgym.runs.results import Result

_SEAMS = ("search", "weights", "selection", "fitness")
"""In the order of a row's label."""
_UNTIMED = {"minutes": None, "stop_when_solved": False, "test_episodes": 1}
_TINY = {"generations": 3, "max_steps": 2}
_Trainer = Callable[..., Result]


class _Seeds(Model):
    seeds: Annotated[int, Field(ge=1, le=100_000)]
    seed: Annotated[int, Field(ge=0, lt=2**62)]


class _Curve:
    """An observer that notes the champion's mean return."""

    def __init__(self) -> None:
        self.points: list[tuple[int, float]] = []

    @hookimpl
    def neatgym_generation_end(self, run: Run, generation: Generation) -> None:
        self.points.append((generation.evaluations, run.champions.current.episodes["return"].mean()))


def compare(
    task: TaskLike | None = None,
    *,
    seeds: int = 10,
    seed: int = 0,
    out: PathLike | None = None,
    plugins: Iterable[object] = (),
    progress: Callable[[str], object] = lambda line: None,
    **settings: Any,
) -> Comparison:
    """Train every combination of some strategies on the same seeds, and return a `Comparison`.

    - `search`, `weights`, `selection` and `fitness` are each a list of what `train` takes, or
      `{"name": [...], **options}`, whose options go to the strategies that have them.
    - `seeds` is the number of runs of each combination, and `seed` the first one's seed.
    - `out` is a new folder for the results. Without it, nothing is written.
    - `progress` is called with a line of text for each refusal and each run.
    - The other keywords are those of `train`.
    """
    span, registry = validated(_Seeds, {"seeds": seeds, "seed": seed}), Registry(plugins)
    # Loaded once, so that a plugin's kernels are compiled once.
    loaded = [plugin for _, plugin in registry.manager.list_name_plugin()]
    asked = combinations({seam: settings.pop(seam, None) for seam in _SEAMS}, registry)
    # The rehearsal replaces these, so it would not notice a bad one.
    limits = {name: settings[name] for name in settings.keys() & {*_UNTIMED, *_TINY}}
    validated(Settings, {"task": "", "seed": span.seed, **limits})
    trainers: dict[str, _Trainer] = {
        label: functools.partial(
            train, task, progress=False, plugins=loaded, seed=span.seed, **settings, **strategies
        )
        for label, strategies in asked.items()
    }
    folder = None if out is None else Path(out)
    if folder:
        run_folder.check_unused(folder)
    comparison = _rehearsed(trainers)
    for label, reason in comparison.refused.items():
        progress(printable(f"{label} is refused: {reason}"))
    with contextlib.ExitStack() as stack:
        if folder:
            stack.enter_context(run_folder.claimed(folder))
            comparison.folder = folder
            stack.callback(_save, comparison, folder)
        # Seed by seed, so that a change in the machine's load falls on all combinations alike.
        for number in range(span.seed, span.seed + span.seeds):
            for row in comparison.rows:
                _attempt(row, trainers[row.label], number, loaded)
                progress(printable(f"{row.label}, seed {number}: {_outcome(row.runs[-1], row.has_goal)}"))
    return comparison


def _rehearsed(trainers: dict[str, _Trainer]) -> Comparison:
    """A comparison with no runs yet, that knows which combinations are refused."""
    comparison = Comparison("", [], {})
    for label, trainer in trainers.items():
        try:
            result = _rehearse(trainer)
        except NeatgymError as error:
            comparison.refused[label] = str(error)
        else:
            comparison.task = result.settings.model_dump()["task"]
            comparison.rows.append(Standing(label, {seam: getattr(result.settings, seam) for seam in _SEAMS}))
    if not comparison.rows:
        raise NeatgymError("; ".join(dict.fromkeys(comparison.refused.values())))
    return comparison


def _rehearse(trainer: _Trainer) -> Result:
    """A few tiny episodes, which compile all that a run needs before any clock starts."""
    with contextlib.suppress(Exception):
        return trainer(**_TINY, **_UNTIMED)
    # A fitness may need whole episodes, so only an error with those is a refusal.
    return trainer(generations=1, **_UNTIMED)


def _attempt(row: Standing, trainer: _Trainer, seed: int, plugins: list[Any]) -> None:
    curve = _Curve()
    try:
        result = trainer(seed=seed, plugins=[*plugins, curve])
    except Exception as error:
        # One run's error must not cost the results of all the others.
        row.runs.append(Attempt(seed, error=f"{type(error).__name__}: {error}"))
        return
    row.has_goal = result.has_goal
    if curve.points:
        row.curves.append(np.array(curve.points))
    costs = result.evaluations, result.steps, result.seconds
    row.runs.append(Attempt(seed, result.solved, *costs, result.test_mean))


def _outcome(run: Attempt, has_goal: bool) -> str:
    verdict = "solved" if run.solved else "unsolved" if has_goal else "stopped"
    return run.error or f"{verdict} after {run.evaluations:,} evaluations, in {run.seconds:.1f} s"


def _save(comparison: Comparison, folder: Path) -> None:
    """After an interruption too, once every combination has a run."""
    if all(row.runs for row in comparison.rows):
        comparison.write(folder)
