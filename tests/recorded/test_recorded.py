"""Recorded runs repeat exactly, and runs that an older neatgym stored still open."""

import shutil

import pytest

import neatgym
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
