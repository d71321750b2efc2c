"""What each command does. Results go to stdout, and progress to stderr."""

import contextlib
import inspect
import itertools
import json
import os
import re
import shlex
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import neatgym
from neatgym.cli.progress import Progress
from neatgym.configuration import merged
from neatgym.errors import NeatgymError, unknown
from neatgym.results import Result
from neatgym.storage.run_folder import REPORT

Assignments = Sequence[dict[str, Any]]


def train(
    task: str | None = None,
    out: str | Path | None = None,
    plugins: Sequence[str] = (),
    assignments: Assignments = (),
    as_json: bool = False,
    config: str | None = None,
    **flags: Any,
) -> None:
    if task is None and config is None:
        raise NeatgymError("name a task, as in `neatgym train cartpole`; `neatgym list` shows them")
    settings = settings_from(flags, assignments)
    with claimed_folder(task or "run", out) as folder, Progress() as progress:
        result = neatgym.train(task, out=folder, config=config, plugins=[*plugins, progress], **settings)
    _print_result(result, as_json)


def resume(
    run: str, plugins: Sequence[str] = (), assignments: Assignments = (), as_json: bool = False, **flags: Any
) -> None:
    with Progress() as progress:
        result = neatgym.resume(run, plugins=[*plugins, progress], **settings_from(flags, assignments))
    _print_result(result, as_json)


def settings_from(flags: dict[str, Any], assignments: Assignments) -> dict[str, Any]:
    """Flags and `--set` as one layer, in which no order matters."""
    settings = dict(flags)
    for key, value in (item for assignment in assignments for item in assignment.items()):
        if key in ("task", "out", "config", "plugins", "run"):
            raise NeatgymError(f"{key} is not a setting: it has a place of its own on the command line")
        below = settings.get(key)
        if isinstance(value, dict) and below is not None:
            value = (below if isinstance(below, dict) else {"name": below}) | value
        elif isinstance(below, dict) and isinstance(value, str):
            value = below | {"name": value}
        settings[key] = value
    return settings


def new_folder(task: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", task.rpartition(":")[2])[:80]
    return next(
        path for number in itertools.count(1) if not (path := Path("runs", f"{stem}-{number}")).exists()
    )


@contextlib.contextmanager
def claimed_folder(task: str, out: str | Path | None) -> Iterator[Path]:
    """`out`, or a new one: made at once, so that commands which start together each get their own."""
    if out:
        yield Path(out)
        return
    while True:
        folder = new_folder(task)
        try:
            folder.mkdir(parents=True)
            break
        except OSError as error:
            if not folder.is_dir():
                raise NeatgymError(f"can't write to {folder}: {error.strerror}") from None
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            os.removedirs(folder)


def _print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary()))
        return
    print(
        f"{'Solved' if result.solved else 'Stopped'} after {result.generations:,} generations, "
        f"{result.evaluations:,} evaluations and {result.steps:,} steps, in {result.seconds:.1f} s."
    )
    policy = result.policy
    print(
        f"Best fitness {result.best_fitness:,.6g}. "
        f"The champion: {len(policy.hidden_nodes)} hidden nodes, {policy.link_count} links."
    )
    if policy.formula:
        print(f"Its formula: {policy.formula}")
    if result.test_returns:
        print(f"On test seeds: {_described(result.test_returns)}")
    print(f"Saved in {result.run}. The report: {Path(str(result.run), REPORT)}")
    folder = shlex.quote(str(result.run))
    print(f"Score it with: neatgym eval {folder}")
    if result.route != "table":
        print(f"Watch it with: neatgym play {folder}")


def _described(returns: list[float]) -> str:
    spread = f", from {min(returns):,.6g} to {max(returns):,.6g}" if len(returns) > 1 else ""
    episodes = f"{len(returns)} episode{'s' * (len(returns) > 1)}"
    return f"mean return {statistics.fmean(returns):,.6g} over {episodes}{spread}"


def env_keywords(assignments: Assignments) -> dict[str, Any]:
    settings = merged(*assignments)
    for key, value in settings.items():
        if key != "env" or not isinstance(value, dict):
            raise NeatgymError(unknown("setting", key, ["env.KEYWORD"]))
    return settings.get("env", {})


def evaluate(policy: str, assignments: Assignments = (), as_json: bool = False, **match: Any) -> None:
    returns = neatgym.evaluate(policy, env=env_keywords(assignments), **match)
    print(
        json.dumps({"mean": statistics.fmean(returns), "returns": returns})
        if as_json
        else _described(returns)
    )


def ablate(policy: str, assignments: Assignments = (), as_json: bool = False, **match: Any) -> None:
    scores = neatgym.ablate(policy, env=env_keywords(assignments), **match)
    rows = [
        {"removed": node, "mean": statistics.fmean(returns), "returns": returns}
        for node, returns in scores.items()
    ]
    if as_json:
        print(json.dumps({"rows": rows}))
        return
    for node, returns in scores.items():
        print(f"{'intact' if node is None else f'without node {node}':<22}{_described(returns)}")
    if len(scores) == 1:
        print("This policy has no hidden node to take out.", file=sys.stderr)


def list_names(plugins: Sequence[str] = ()) -> None:
    for kind, entries in neatgym.Registry(plugins).entries.items():
        print("tasks (any Gymnasium id is one too)" if kind == "task" else f"\n{kind}")
        for name, entry in entries.items():
            summary = entry.description if kind == "task" else inspect.cleandoc(entry.__doc__ or "")
            print(f"  {name:<25} {summary.partition(chr(10))[0]}".rstrip())
            for option, field in getattr(entry, "model_fields", {}).items():
                default = field.get_default(call_default_factory=True)
                print(f"      {kind}.{option} = {json.dumps(default, default=str)}")
