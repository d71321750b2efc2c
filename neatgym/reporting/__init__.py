"""`report`: a run's folder as one self-contained page."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from neatgym.reporting.page import page_text
from neatgym.reporting.recording import record
from neatgym.reporting.stored import read_run
from neatgym.routes.environments import EnvMaker
from neatgym.storage.files import write_text
from neatgym.storage.run_folder import REPORT
from neatgym.tasks import Table


def report(
    run: str | os.PathLike[str], task: str | EnvMaker | Table | None = None, *, plugins: Iterable[object] = ()
) -> Path:
    """Write the report.html of a run, finished or not, and return its path.

    If the run's env came from a function, pass that as `task` to get a recording.
    """
    folder = Path(run)
    stored = read_run(folder)
    recording = None if stored.policy is None else record(stored.policy, task, plugins)
    if task is None and recording and recording.failure:
        logging.getLogger("neatgym").warning("The report has no recording: %s", recording.failure)
    write_text(folder / REPORT, page_text(stored, recording))
    return folder / REPORT
