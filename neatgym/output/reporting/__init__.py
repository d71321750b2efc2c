"""`report`: a run's folder as one self-contained page."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from neatgym.core.files import write_text
from neatgym.output.reporting.page import page_text
from neatgym.output.reporting.recording import record
from neatgym.rollouts.environments import EnvMaker
from neatgym.rollouts.table import Table
from neatgym.runs.registry import Registry
from neatgym.runs.run_folder import REPORT
from neatgym.runs.stored import read_run


def report(
    run: str | os.PathLike[str], task: str | EnvMaker | Table | None = None, *, plugins: Iterable[object] = ()
) -> Path:
    """Write the report.html of a run, finished or not, and return its path.

    If the run's env came from a function, pass that as `task` to get a recording.
    """
    folder = Path(run)
    manager, stored = Registry(plugins).manager, read_run(folder)
    # Loaded once, since a plugin file runs each time that it is loaded.
    plugins = [plugin for _, plugin in manager.list_name_plugin()]
    recording = None if stored.policy is None else record(stored.policy, task, plugins)
    if task is None and recording and recording.failure:
        logging.getLogger("neatgym").warning("The report has no recording: %s", recording.failure)
    charts = [chart for found in manager.hook.neatgym_charts(stored=stored) for chart in found]
    write_text(folder / REPORT, page_text(stored, recording, charts))
    return folder / REPORT
