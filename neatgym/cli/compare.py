"""The `compare` command."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import neatgym
from neatgym.cli.options import Assignments, claimed_folder, settings_from
from neatgym.core.errors import NeatgymError


def compare(
    task: str,
    out: str | None = None,
    plugins: Sequence[str] = (),
    assignments: Assignments = (),
    as_json: bool = False,
    **flags: Any,
) -> None:
    settings = settings_from(flags, assignments)
    if "progress" in settings:
        raise NeatgymError("progress is not a setting")
    with claimed_folder(f"{task}-compare", out) as folder:
        comparison = neatgym.compare(task, out=folder, plugins=plugins, progress=_tell, **settings)
    print(json.dumps(comparison.summary()) if as_json else f"{comparison}\nSaved in {folder}.")


def _tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
