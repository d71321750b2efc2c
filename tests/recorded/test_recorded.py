"""Recorded runs repeat exactly, and runs that an older neatgym stored still open."""

import dataclasses
import functools
import shutil

import pytest

import neatgym
from neatgym_plugins.tasks.xor import XOR
from recorded.cases import CASES, FOLDER, recorded, summary

STORED = sorted(path.name for path in (FOLDER / "format-1").iterdir())


@pytest.mark.parametrize("name", CASES)
def test_a_recorded_run_repeats(name):
    if name.startswith("mario"):
        pytest.importorskip("gym_super_mario_bros")
    assert summary(neatgym.train(**CASES[name])) == recorded()[name]


@pytest.fixture
def stored(name, tmp_path):
    return shutil.copytree(FOLDER / "format-1" / name, tmp_path / name)


@pytest.mark.parametrize("name", STORED)
def test_a_run_in_format_1_loads_reports_and_resumes(name, stored):
    assert neatgym.evaluate(stored, episodes=1)
    assert "Learning curve" in neatgym.report(stored).read_text("utf-8")
    before = (stored / "history.csv").read_text("utf-8").splitlines()
    resumed = neatgym.resume(stored, generations=CASES[name]["generations"])
    after = (stored / "history.csv").read_text("utf-8").splitlines()
    # Format 1 lacked the last column.
    assert [line.rpartition(",")[0] for line in after[: len(before)]] == before
    if name.startswith("cma"):
        # It draws other samples than it did, but from the distribution that it had reached.
        assert resumed.history[6].mean > 2 * resumed.history[0].mean
    else:
        assert summary(resumed) == recorded()[name]
    assert summary(neatgym.resume(stored)) == summary(resumed)


@pytest.mark.parametrize("name", STORED)
def test_a_config_in_format_1_repeats_its_run(name, stored):
    result = neatgym.train(config=stored / "config.toml", generations=CASES[name]["generations"])
    assert summary(result) == recorded()[name]


@pytest.mark.parametrize("name", ["restarts-1"])
def test_a_deleted_setting_is_dropped_from_a_file_and_refused_anew(name, stored, caplog):
    config, generations = stored / "config.toml", CASES[name]["generations"]
    neatgym.train(config=config, generations=1)
    assert not caplog.text
    config.write_text(config.read_text("utf-8").replace("refuge = 0.2", "refuge = 0.5"), "utf-8")
    assert summary(neatgym.train(config=config, generations=generations)) == recorded()[name]
    assert caplog.messages == [
        "selection.refuge is no longer a setting, so this run uses 0.2 in place of the stored 0.5."
    ]
    assert neatgym.resume(stored, generations=16, selection={"pressure": 2}).generations == 16
    for start in (functools.partial(neatgym.train, config=config), functools.partial(neatgym.resume, stored)):
        with pytest.raises(
            neatgym.NeatgymError, match=r"selection\.refuge is no option.*subclass of .*Species"
        ):
            start(selection={"refuge": 0.2})


@pytest.mark.parametrize("name", ["xor-1"])
def test_a_config_in_format_1_keeps_its_selection_where_its_task_now_has_another_search(name, stored):
    task = dataclasses.replace(XOR, defaults={**XOR.defaults, "search": "map-elites"})
    result = neatgym.train(task, config=stored / "config.toml", generations=CASES[name]["generations"])
    assert summary(result) == recorded()[name]
