import csv
import json
import re
import shlex
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

import neatgym
from neatgym.cli import main
from neatgym.core.estimates import margin, mean_of, rate_of
from neatgym_plugins.selection.truncation import Truncation

QUICK = {"population": 20, "generations": 3, "seeds": 2}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (29, 29, 0.8830, 1)],
)
def test_wilson_intervals_match_known_values(successes, trials, low, high):
    assert rate_of(successes, trials) == pytest.approx((successes / trials, low, high), abs=1e-4)


@pytest.mark.parametrize(
    ("count", "student"), [(2, 12.706), (3, 4.303), (10, 2.262), (31, 2.042), (1001, 1.962)]
)
def test_intervals_of_means_match_the_table_of_students_t(count, student):
    values = np.arange(count)
    reach = student * values.std(ddof=1) / count**0.5
    assert mean_of(values.tolist()) == pytest.approx(values.mean() + np.array([0, -reach, reach]), rel=1e-3)


def test_95_of_100_intervals_hold_the_true_mean():
    samples = np.random.default_rng(0).standard_normal((5, 20_000))
    assert (np.abs(samples.mean(axis=0)) < margin(samples)).mean() == pytest.approx(0.95, abs=0.005)


def test_each_run_is_the_one_that_train_gives_for_that_seed():
    names = {"weights": ["neat", "gp"], "selection": ["species", "truncation"]}
    comparison = neatgym.compare("xor", **names, seeds=3, seed=7, generations=15)
    assert len({row.label for row in comparison.rows}) == 4
    for row in comparison.rows:
        weights, selection = row.label.split(" / ")
        alone = [
            neatgym.train("xor", weights=weights, selection=selection, seed=seed, generations=15)
            for seed in (7, 8, 9)
        ]
        assert [(run.solved, run.evaluations, run.steps, run.test_score) for run in row.runs] == [
            (result.solved, result.evaluations, result.steps, result.test_mean) for result in alone
        ]
        assert row.estimates["evaluations"].mean == sum(result.evaluations for result in alone) / 3
    assert not list(Path().iterdir())


def test_an_option_goes_to_the_strategies_that_have_it():
    weights = {"name": ["neat", "hebb", {"name": "hebb", "rate": 0.5}], "rate": 0.25}
    rates = {
        row.label: row.settings["weights"].get("rate")
        for row in neatgym.compare("xor", weights=weights, **QUICK).rows
    }
    assert rates == {"neat": None, "hebb": 0.25, "hebb(rate=0.5)": 0.5}


def test_a_refusal_is_reported_before_any_run_and_the_rest_go_on():
    lines = []
    comparison = neatgym.compare("xor", fitness=["reward", "gruau"], progress=lines.append, **QUICK)
    assert lines[0].startswith("gruau is refused: the fitness reads 'wobble'")
    assert [row.label for row in comparison.rows] == ["reward"]
    assert "gruau was refused" in str(comparison)


def test_a_fitness_that_needs_whole_episodes_is_not_refused():
    def whole(episodes):
        return np.where(episodes["steps"] > 2, episodes["return"], np.nan).mean(axis=1)

    comparison = neatgym.compare("cartpole", fitness=[whole], max_steps=50, workers=1, **QUICK)
    assert [run.error for run in comparison.rows[0].runs] == [None, None]


def test_unsolved_and_crashed_runs_are_counted_and_said():
    class Crashing(Truncation):
        def select(self, genomes, fitness, rng):
            if self.setup.settings.seed == 1:
                raise KeyError("mine")
            return super().select(genomes, fitness, rng)

    comparison = neatgym.compare("xor", selection=[Crashing], seeds=3, generations=1, population=20)
    (row,) = comparison.summary()["rows"]
    assert (row["solved"], row["failed"], row["evaluations"]["mean"]) == (0, 3, 20)
    assert "2 of 3 runs failed to solve" in str(comparison)
    assert "1 of 3 runs failed with an error" in str(comparison)
    assert "Seed 1: KeyError: 'mine'" in str(comparison)


def test_a_cost_that_is_paid_once_is_charged_to_no_run():
    delays = [1.0]

    class SlowAtFirst(Truncation):
        def select(self, genomes, fitness, rng):
            time.sleep(delays.pop() if delays else 0)
            return super().select(genomes, fitness, rng)

    comparison = neatgym.compare("xor", selection=[SlowAtFirst], **QUICK)
    assert not delays
    assert max(run.seconds for run in comparison.rows[0].runs) < 1


def test_an_interrupted_comparison_keeps_its_finished_runs():
    def interrupt(line):
        if "seed 1" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        neatgym.compare("xor", out="a", progress=interrupt, **QUICK | {"seeds": 5})
    assert len(Path("a/runs.csv").read_text().splitlines()) == 3


def test_user_text_stays_text():
    name = "=1+1<b>\x1b[2J\n[red]"

    class Plugin:
        @neatgym.hookimpl
        def neatgym_register(self, registry):
            registry.selection(name, Truncation)

    table = str(neatgym.compare("xor", selection=[name], plugins=[Plugin()], out="a", **QUICK))
    shown = "=1+1<b> [2J [red]"
    assert table.splitlines()[1].startswith(shown)
    assert list(csv.reader(Path("a/runs.csv").read_text().splitlines()))[1][0] == f"'{shown}"
    assert shown in ET.parse("a/curves.svg").getroot().itertext()


def test_the_command_prints_json_and_writes_a_new_folder_each_time(capsys):
    command = "compare xor --weights neat,hebb --set weights.rate=0.5 --seeds 1 --generations 2 --json"
    for number in (1, 2):
        main(command.split())
        printed = json.loads(capsys.readouterr().out)
        folder = Path("runs", f"xor-compare-{number}")
        assert printed == json.loads((folder / "comparison.json").read_text())
        assert printed["rows"][1]["weights"]["rate"] == 0.5
        assert printed["rows"][0]["steps"]["low"] is None


def test_the_documented_command_runs(capsys):
    page = (Path(__file__).parents[1] / "docs" / "comparing.md").read_text("utf-8")
    command = re.search(r"^neatgym (compare .*)", page, re.MULTILINE)[1]
    main([*shlex.split(command), "--seeds", "2", "--generations", "2"])
    assert capsys.readouterr().out.startswith("combination")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("xor --weights neat,heb", "did you mean 'hebb'"),
        ("xor --weights neat,neat", "listed twice"),
        ("xor --weights neat,hebb --set weights.rat=1", "did you mean 'weights.rate'"),
        ("xor --weights neat,hebb --set weights.rate=-1", "bad setting weights.rate"),
        ("xor --set weights.name=[]", "is empty"),
        ("xor --seeds 0", "bad setting seeds"),
        ("xor --seed -1", "bad setting seed"),
        ("xor --generations 0", "bad setting generations"),
        ("xor --population 1", "bad setting population"),
        ("xor --fitness gruau", "wobble"),
        ("xor --out taken", "won't be overwritten"),
        ("xorr", "xor"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing(capsys, arguments, cause):
    Path("taken").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main(["compare", *arguments.split()])
    (message,) = (line for line in capsys.readouterr().err.splitlines() if not line.startswith("Compiling"))
    assert cause in message
    assert [path.name for path in Path().iterdir()] == ["taken"]
