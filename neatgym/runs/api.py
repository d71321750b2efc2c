"""`train`, `evolve` and `resume`."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from neatgym.core.errors import NeatgymError, refuse_neat_python
from neatgym.core.settings import Settings
from neatgym.evaluation.tasks import Task
from neatgym.networks.policy import Policy
from neatgym.networks.ports import Inputs, Outputs, Ports
from neatgym.rollouts.environments import EnvMaker, find_spec, stored_id
from neatgym.rollouts.function import ScoreFunction
from neatgym.rollouts.table import Table
from neatgym.runs import checkpoint, resuming, starting
from neatgym.runs.config_file import read_config
from neatgym.runs.configuration import merged, resolve
from neatgym.runs.registry import Registry, registry_for
from neatgym.runs.results import Result
from neatgym.runs.starting import PathLike
from neatgym.runs.training import Training

DEFAULT_GENERATIONS = 1000
_FROM_PYTHON, _FUNCTION = "<python>", "<function>"

TaskLike = str | EnvMaker | Task | Table


def train(
    task: TaskLike | None = None,
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    plugins: Iterable[object] = (),
    start_from: Policy | PathLike | None = None,
    **settings: Any,
) -> Result:
    """Evolve a policy for a task, and return a `Result`.

    - `task` is a name from `neatgym list`, a Gymnasium id, a class or function that returns an environment, a
      `Task`, or a data set as a `Table`.
    - `out` is a new folder for the run's files. Without it, nothing is written.
    - `config` is a TOML file of settings, which keywords override.
    - `plugins` are module names, paths of .py files, hook functions, or objects that have hooks.
    - `start_from` is a policy, its file or its run's folder, from which the first generation descends.
    - Every other keyword is a setting: see docs/settings.md.
    """
    refuse_neat_python(task, config, start_from)
    registry = registry_for(plugins) if out is None else Registry(plugins)
    *beneath, from_file = read_config(Path(config)) if config is not None else [{}]
    if from_file.get("cluster") and "cluster" not in settings:
        raise NeatgymError(
            f"{config} names a cluster, but only the command may say where to connect: pass --cluster"
        )
    name, found = _find_task(registry, task, from_file.get("task"))
    if start_from is None and config is not None and "start_from" in from_file:
        start_from = from_file["start_from"]
        start_from = Path(config).parent / start_from if isinstance(start_from, str) else start_from
    ancestor, inherited = starting.ancestor_of(start_from, Settings)
    own = {"task": name} | ({"start_from": starting.ANCESTOR} if ancestor else {})
    layers = (
        {"generations": DEFAULT_GENERATIONS},
        found.defaults,
        inherited,
        *beneath,
        from_file,
        settings,
        own,
    )
    resolved, strategies = resolve(Settings, registry, *layers)
    with Training(found, resolved) as training:
        chosen = merged(*(strategy.defaults for strategy in strategies.values()), *layers)
        if fitted := training.fitted_defaults(registry.manager, chosen):
            resolved, strategies = resolve(Settings, registry, fitted, *layers, {"seed": resolved.seed})
        run = training.start(resolved, strategies, registry.manager, ancestor)
        with run.closing:
            if out is not None:
                from neatgym.runs import run_folder

                run_folder.keep_in(run, Path(out), ancestor)
            return training.finish()


def evolve(
    score: Callable[..., Any],
    inputs: Inputs,
    outputs: Outputs,
    *,
    output_names: Sequence[str] | None = None,
    **settings: Any,
) -> Result:
    """Evolve a network for a function that scores one, and return a `Result`.

    - `score(network)` or `score(network, rng)` is given a `Network` and returns its fitness. Higher is
      better. One call counts as an episode of one step.
    - `inputs` and `outputs` are counts or lists of names. `outputs` may also be a Gymnasium space, whose
      names are then `output_names`.
    - The other keywords are those of `train`.
    """
    return train(Task(function=ScoreFunction(score, Ports.of(inputs, outputs, output_names))), **settings)


def resume(
    run: PathLike, task: TaskLike | None = None, *, plugins: Iterable[object] = (), **settings: Any
) -> Result:
    """Go on with the run in a folder, as if it had never stopped, and return a `Result`.

    `generations` and `minutes` count from the run's start, and either replaces both of the old limits. The
    keywords may also change the population, the mutations and any strategy's options. Pass a task, a score
    function or a strategy again if it was given as a Python object.
    """
    from neatgym.runs import run_folder

    registry = Registry(plugins)
    with run_folder.reopened(Path(run)) as (saved, adopt):
        if (stored := saved.document["settings"].get("task")) is None:
            raise NeatgymError(f"{run} is a run of ask and tell: go on with neatgym.Evolution.resume")
        if stored == _FUNCTION and callable(task):
            task = Task(function=ScoreFunction(task, saved.ports()))
        found = _find_task(registry, task, stored)[1]
        resolved, strategies, changes = resuming.continued(Settings, registry, saved, settings)
        with Training(found, resolved, saved.seconds()) as training:
            resumed = training.start(resolved, strategies, registry.manager, earlier_spaces=saved.spaces())
            checkpoint.restore(resumed, saved, changes)
            with resumed.closing:
                adopt(resumed)
                return training.finish()


def _find_task(registry: Registry, task: TaskLike | None, stored: object) -> tuple[str, Task]:
    """The task that the user gave, or else the one that a file names."""
    if isinstance(task, Table):
        task = Task(table=task, defaults={"deterministic": True})
    if isinstance(task, Task):
        return _FUNCTION if task.function else _FROM_PYTHON, task
    if callable(task):
        return _FROM_PYTHON, Task(env=task)
    name = stored if task is None else task
    if name in (_FROM_PYTHON, _FUNCTION):
        raise NeatgymError(
            "this run's task was a Python object: pass it again in Python, as in neatgym.resume(run, task)"
        )
    if not isinstance(name, str):
        raise NeatgymError(
            f"the task must be a name, a Gymnasium id or a function that returns an env, not {name!r}"
        )
    if name in registry.entries["task"]:
        return name, registry.entries["task"][name]
    try:
        if task is None and ":" in name:
            return name, Task(env=stored_id(name))
        return name, Task(env=find_spec(name, registry.entries["task"]).id)
    except NeatgymError as error:
        raise NeatgymError("; ".join([str(error), *registry.broken])) from None
