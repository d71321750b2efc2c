"""`train` and `resume`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import Settings
from neatgym.evaluation.tasks import Task
from neatgym.networks.policy import Policy, as_policy
from neatgym.rollouts.environments import EnvMaker, find_spec, stored_id
from neatgym.runs import checkpoint, starting
from neatgym.runs.config_file import config_text, read_config, stored_layers
from neatgym.runs.configuration import merged, name_of, resolve
from neatgym.runs.registry import SEAMS, Registry, registry_for
from neatgym.runs.results import Result
from neatgym.runs.training import Training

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
    "mutations",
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
    registry = registry_for(plugins) if out is None else Registry(plugins)
    *beneath, from_file = read_config(Path(config)) if config is not None else [{}]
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
        settings["start_from"] = starting.ANCESTOR
    layers = *defaults, *beneath, from_file, settings, {"task": name}
    resolved, strategies = resolve(Settings, registry, *layers)
    with Training(found, resolved) as training:
        chosen = merged(*(strategy.defaults for strategy in strategies.values()), *layers)
        if fitted := training.fitted_defaults(registry.manager, chosen):
            resolved, strategies = resolve(Settings, registry, fitted, *layers, {"seed": resolved.seed})
        run = training.start(resolved, strategies, registry.manager, ancestor)
        if out is None:
            return training.finish()
        from neatgym.runs import run_folder

        # Settings that can't be saved are refused before a folder is made.
        config_text(resolved)
        with run_folder.claimed(folder := Path(out)):
            run.folder = folder
            registry.manager.register(run_folder.Archivist(folder, ancestor))
            try:
                return training.finish()
            except NeatgymError:
                if not run.history and not run.over:
                    run_folder.discard(folder)
                raise


def resume(
    run: PathLike, task: TaskLike | None = None, *, plugins: Iterable[object] = (), **settings: Any
) -> Result:
    """Go on with the run in a folder, as if it had never stopped.

    `generations` and `minutes` count from the run's start, and either replaces both of the old limits. Pass a
    task or a strategy again if it was given as a Python object.
    """
    from neatgym.runs import run_folder

    folder, registry = Path(run), Registry(plugins)
    if fixed := sorted(settings.keys() - _RESUMABLE):
        raise NeatgymError(
            f"resume can't change {', '.join(fixed)}; it takes: {', '.join(sorted(_RESUMABLE))}"
        )
    path = checkpoint.checkpoint_in(folder)
    with run_folder.locked(folder):
        saved = checkpoint.read_checkpoint(path)
        _, found = _find_task(registry, task, saved["settings"]["task"])
        with checkpoint.blaming(path):
            seconds, spaces, played = (
                float(saved["seconds"]),
                checkpoint.saved_spaces(saved),
                len(saved["history"]),
            )
        layers = stored_layers(saved["settings"] | {"cluster": None}, saved["version"])
        resolved, strategies = _continued(registry, layers, settings, played)
        with Training(found, resolved, seconds) as training:
            resumed = training.start(resolved, strategies, registry.manager, earlier_spaces=spaces)
            with checkpoint.blaming(path):
                checkpoint.restore(resumed, saved)
            resumed.folder = folder
            registry.manager.register(run_folder.Archivist(folder))
            return training.finish()


def _continued(
    registry: Registry, layers: list[dict[str, Any]], changes: dict[str, Any], played: int
) -> tuple[Settings, dict[str, Any]]:
    """A strategy may only be passed as it was, to stand for the name under which a Python object was saved."""
    old, changes = merged(*layers), merged(changes)
    for seam in changes.keys() & old.keys() & {*SEAMS}:
        changes[seam] = old[seam] | changes[seam]
    if changes.keys() & {"generations", "minutes"}:
        changes = {"generations": None, "minutes": None} | changes
    if isinstance(changes.get("generations"), int) and changes["generations"] > 0:
        # The config must go on describing the run as it was played.
        changes["generations"] = max(changes["generations"], played)
    for seam in changes.keys() & {*SEAMS}:
        if (new := changes[seam] | {"name": name_of(registry, seam, changes[seam].get("name"))}) != old.get(
            seam
        ):
            raise NeatgymError(f"resume can't change the {seam} from {old.get(seam)} to {new}")
    settings, strategies = resolve(Settings, registry, *layers, changes)
    keys, before = settings.structure.model_extra or {}, old["structure"]
    if settings.mutations != old.get("mutations", settings.mutations) or any(
        before.get(key, value) != value for key, value in keys.items()
    ):
        raise NeatgymError(f"resume can't change the mutations from {old.get('mutations')}, or their options")
    return settings, strategies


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
