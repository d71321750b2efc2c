"""The observer that gives each saved run its report."""

import logging

import neatgym


@neatgym.hookimpl(tryfirst=True)
def neatgym_run_end(run: neatgym.Run) -> None:
    if run.folder is None:
        return
    loaded = [plugin for _, plugin in run.plugins.list_name_plugin()]
    try:
        neatgym.report(run.folder, run.task.final_ground if run.task else None, plugins=loaded)
    except neatgym.NeatgymError as error:
        logging.getLogger("neatgym").warning("The run is saved, but it has no report: %s", error)
