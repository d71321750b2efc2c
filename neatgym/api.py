"""`train` and `resume`."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from neatgym.configuration import merged, name_of, read_config, resolve
from neatgym.errors import NeatgymError
from neatgym.evaluation import as_policy
from neatgym.loop import starting
from neatgym.loop.training import Run
from neatgym.policy import Policy
from neatgym.registry import SEAMS, Registry
from neatgym.results import Result
from neatgym.routes.arena import Arena
from neatgym.routes.environments import EnvMaker, find_spec, stored_id
from neatgym.settings import Settings
from neatgym.storage.checkpoint import checkpoint_in, read_checkpoint, restore
from neatgym.storage.policy_file import ANCESTOR
from neatgym.tasks import Task

DEFAULT_GENERATIONS = 1000
_FROM_PYTHON = "<python>"
_RESUMABLE = {
    "generations",
    "minutes",
    "workers",
    "cluster",
    "route",
    "tree_megabytes",
    "stop_when_solved",
    "test_episodes",
    *SEAMS,
}

TaskLike = str | EnvMaker | Task
PathLike = str | os.PathLike[str]


def train(
    task: TaskLike | None = None,
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    plugins: Iterable[object] = (),
    start_from: Policy | PathLike | None = None,
    **settings: Any,
) -> Result:
    """Evolve a policy for a named task, a Gymnasium id, a `Task`, or a function that returns an env.

    Files are written only if `out` names a new folder. `config` is a TOML file of settings, which keywords
    override. `plugins` are modules, .py files or objects with hooks. `start_from` is a policy, its file or
    its run, from which the first generation descends.
    """
    registry = Registry(plugins)
    from_file = read_config(Path(config)) if config is not None else {}
    if from_file.get("cluster") and "cluster" not in settings:
        raise NeatgymError(
            f"{config} names a cluster, but only the command may say where to connect: pass --cluster"
        )
    name, found = _find_task(registry, task, from_file.get("task"))
    defaults = [{"generations": DEFAULT_GENERATIONS}, found.defaults]
    ancestor = None
    if start_from is None and config is not None and "start_from" in from_file:
        start_from = from_file["start_from"]
        start_from = Path(config).parent / start_from if isinstance(start_from, str) else start_from
    if start_from is not None:
        if not isinstance(start_from, Policy | str | os.PathLike):
            raise NeatgymError(f"start_from must be a policy, its file or its run, not {start_from!r}")
        ancestor = as_policy(start_from)
        defaults.append(starting.settings_of(ancestor))
        settings["start_from"] = ANCESTOR
    layers = *defaults, from_file, settings, {"task": name}
    with _started(found, registry, *layers, ancestor=ancestor) as run:
        if out is None:
            return run.finish(registry.manager.hook)
        return _finish_in(Path(out), run, registry, ancestor)


def _finish_in(folder: Path, run: Run, registry: Registry, ancestor: Policy | None) -> Result:
    from neatgym.storage import run_folder

    # Settings that can't be saved are refused before a folder is made.
    run_folder.config_text(run.settings)
    with run_folder.claimed(folder):
        run.folder = folder
        registry.manager.register(run_folder.Recorder(folder, ancestor))
        try:
            return run.finish(registry.manager.hook)
        except NeatgymError:
            if not run.history:
                run_folder.discard(folder)
            raise


def resume(
    run: PathLike, task: TaskLike | None = None, *, plugins: Iterable[object] = (), **settings: Any
) -> Result:
    """Go on with the run in a folder, as if it had never stopped.

    `generations` and `minutes` count from the run's start, and either replaces both of the old limits. Pass a
    task or a strategy again if it was given as a Python object.
    """
    from neatgym.storage import run_folder

    folder, registry = Path(run), Registry(plugins)
    if fixed := sorted(settings.keys() - _RESUMABLE):
        raise NeatgymError(
            f"resume can't change {', '.join(fixed)}; it takes: {', '.join(sorted(_RESUMABLE))}"
        )
    checkpoint = checkpoint_in(folder)
    with run_folder.locked(folder):
        saved = read_checkpoint(checkpoint)
        _, found = _find_task(registry, task, saved["settings"]["task"])
        with _started(found, registry, _continued(registry, saved, settings)) as resumed:
            restore(resumed, saved, checkpoint)
            resumed.folder = folder
            registry.manager.register(run_folder.Recorder(folder))
            return resumed.finish(registry.manager.hook)


def _continued(registry: Registry, saved: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    settings, changes = saved["settings"] | {"cluster": None}, merged(changes)
    for seam in SEAMS.keys() & changes.keys():
        old, new = settings[seam], settings[seam] | changes.pop(seam)
        if (written := new | {"name": name_of(registry, seam, new["name"])}) != old:
            raise NeatgymError(f"resume can't change the {seam} from {old} to {written}")
        settings[seam] = new
    if changes.keys() & {"generations", "minutes"}:
        settings |= {"generations": None, "minutes": None}
    if isinstance(changes.get("generations"), int) and changes["generations"] > 0:
        # The config must go on describing the run as it was played.
        changes["generations"] = max(changes["generations"], len(saved["history"]))
    return settings | changes


def _find_task(registry: Registry, task: TaskLike | None, stored: object) -> tuple[str, Task]:
    """The task that the user gave, or else the one that a file names."""
    if isinstance(task, Task):
        return _FROM_PYTHON, task
    if callable(task):
        return _FROM_PYTHON, Task(env=task)
    name = stored if task is None else task
    if name == _FROM_PYTHON:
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


@contextlib.contextmanager
def _started(
    task: Task, registry: Registry, *layers: Mapping[str, Any], ancestor: Policy | None = None
) -> Iterator[Run]:
    settings, strategies = resolve(Settings, registry, *layers)
    ground = task.table or task.env
    assert ground is not None
    with Arena(ground, settings.env, settings.max_steps) as arena:
        if ancestor is not None:
            ancestor.interface.check_fit(arena.observation_space, arena.action_space)
        run = Run(task, settings, strategies, arena)
        if ancestor is not None:
            starting.start_from(run, ancestor)
        yield run
