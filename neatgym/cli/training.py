"""The commands that evolve a policy. Results go to stdout, and progress to stderr."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import neatgym
from neatgym.cli.notices import ResumeHint
from neatgym.cli.options import Assignments, claimed_folder, command_tail, settings_from
from neatgym.cli.scoring import counted, described
from neatgym.core.errors import NeatgymError
from neatgym.runs.results import Result
from neatgym.runs.run_folder import REPORT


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
    with claimed_folder(task or "run", out) as folder:
        result = neatgym.train(
            task, out=folder, config=config, plugins=[*plugins, ResumeHint(plugins)], **settings
        )
    _print_result(result, plugins, as_json)


def resume(
    run: str, plugins: Sequence[str] = (), assignments: Assignments = (), as_json: bool = False, **flags: Any
) -> None:
    result = neatgym.resume(run, plugins=[*plugins, ResumeHint(plugins)], **settings_from(flags, assignments))
    _print_result(result, plugins, as_json)


def _print_result(result: Result, plugins: Sequence[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary()))
        return
    print(
        f"{'Solved' if result.solved else 'Stopped'} after {counted(result.generations, 'generation')}, "
        f"{result.evaluations:,} evaluations and {result.steps:,} steps, in {result.seconds:.1f} s."
    )
    policy = result.policy
    best = (
        "Time ran out in the first generation"
        if result.best_fitness is None
        else f"Best fitness in any generation: {result.best_fitness:,.6g}"
    )
    print(
        f"{best}. The champion: "
        f"{counted(len(policy.hidden_nodes), 'hidden node')}, {counted(policy.link_count, 'link')}."
    )
    if policy.formula:
        print(f"Its formula: {policy.formula}")
    if result.test_returns:
        print(f"On test seeds: {described(result.test_returns)}")
    print(f"Saved in {result.run}. The report: {Path(str(result.run), REPORT)}")
    arguments = command_tail(result.run, policy.origin.env_id, plugins)
    print(f"Score it with: neatgym eval {arguments}")
    if not result.solved:
        print(f"Go on with: neatgym resume {arguments} --generations {max(1, 2 * result.generations)}")
    if result.route != "table":
        print(f"Watch it with: neatgym play {arguments}")
