"""The commands that show a policy, or hand it on."""

from collections.abc import Sequence
from typing import Any

import neatgym
from neatgym.cli.options import Assignments, env_keywords, quoted


def play(policy: str, record: str | None = None, assignments: Assignments = (), **options: Any) -> None:
    watched = neatgym.play(policy, record, env=env_keywords(assignments), **options)
    extent = "The whole episode" if watched.ended else "The start of the episode"
    print(
        f"{extent}: return {watched.total_reward:,.6g} in {watched.steps:,} steps, {watched.seconds:.1f} s."
    )
    if record is not None:
        print(f"Wrote {quoted(record)}." + ("" if watched.ended else " --seconds sets the length."))


def report(run: str, plugins: Sequence[str] = ()) -> None:
    print(f"Wrote {neatgym.report(run, plugins=plugins)}")


def export(policy: str, file: str, plugins: Sequence[str] = ()) -> None:
    neatgym.export(policy, file, plugins=plugins)
    print(f"Wrote {file}")
