"""`report`: a run's folder as one self-contained page."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from neatgym.core.files import write_text
from neatgym.core.settings import Settings, Structure
from neatgym.output.reporting.page import page_text
from neatgym.output.reporting.recording import record
from neatgym.rollouts.runner import Ground
from neatgym.runs.registry import SEAMS, Registry
from neatgym.runs.run_folder import REPORT
from neatgym.runs.stored import read_run


def report(
    run: str | os.PathLike[str], task: Ground | None = None, *, plugins: Iterable[object] = ()
) -> Path:
    """Write the report.html of a run, finished or not, and return its path.

    If the run's env came from a function, pass that as `task` to get a recording.
    """
    folder = Path(run)
    registry, stored = Registry(plugins), read_run(folder)
    manager = registry.manager
    # Loaded once, since a plugin file runs each time that it is loaded.
    plugins = [plugin for _, plugin in manager.list_name_plugin()]
    recording = None if stored.policy is None else record(stored.policy, task, plugins)
    if task is None and "task" in stored.settings and recording and recording.failure:
        logging.getLogger("neatgym").warning("The report has no recording: %s", recording.failure)
    charts = [chart for found in manager.hook.neatgym_charts(stored=stored) for chart in found]
    write_text(folder / REPORT, page_text(stored, recording, charts, _defaults(stored.settings, registry)))
    return folder / REPORT


def _defaults(settings: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """By the names that `--set` takes.

    A strategy that isn't loaded has none, so all its options count as chosen.
    """
    tables: list[tuple[str, Any]] = [("", Settings), ("structure.", Structure)]
    tables += [("structure.", mutation) for mutation in registry.entries["mutation"].values()]
    for seam in SEAMS:
        options = settings.get(seam)
        tables.append(
            (f"{seam}.", isinstance(options, dict) and registry.entries[seam].get(str(options.get("name"))))
        )
    usual = {
        prefix + name: field.get_default(call_default_factory=True)
        for prefix, model in tables
        if model
        for name, field in model.model_fields.items()
    }
    return usual | {f"{seam}.name": usual[seam]["name"] for seam in SEAMS}
