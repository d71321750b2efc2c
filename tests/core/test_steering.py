"""Following a run, studying it, and changing its course."""

import csv
import re
import sys
import time
import types

import pytest

import neatgym
from core.toys import Toy, outcome, train
from neatgym import NeatgymError


def test_the_species_add_up_to_each_generation(tmp_path):
    result = train("xor", population=60, generations=8, out=tmp_path)
    for row in result.history:
        species = [one for one in result.species if one.generation == row.generation]
        assert (len(species), sum(one.size for one in species)) == (row.species, 60)
        assert max(one.best for one in species) == row.best
        assert sum(one.mean * one.size for one in species) / 60 == pytest.approx(row.mean)
    with (tmp_path / "species.csv").open() as file:
        assert [tuple(map(float, row.values())) for row in csv.DictReader(file)] == result.species
    drawn = re.findall(r"<title>species (\d+)<", (tmp_path / "report.html").read_text("utf-8"))
    assert [*map(int, drawn)] == sorted({one.species for one in result.species})


@pytest.mark.parametrize("population", [5, 30])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weights": "gp"},
        {"weights": "cppn"},
        {"weights": "cma"},
        {"search": "es"},
        {"search": "map-elites"},
        {"structure": {"sensors": "recent"}},
    ],
    ids=str,
)
def test_resume_changes_the_population(settings, population, tmp_path):
    before = train("maze", out=tmp_path, **settings).history
    after = neatgym.resume(tmp_path, population=population, generations=6).history
    # An evolution strategy scores its centre beside the population.
    assert after[:3] == before and {row.population - ("es" in settings.values()) for row in after[3:]} == {
        population
    }
    assert after[3].champion >= before[-1].champion
    assert neatgym.resume(tmp_path, generations=7).history[:6] == after


def test_resume_changes_options_and_records_that(tmp_path):
    train("xor", out=tmp_path)
    changes = {
        "weights": {"mutate": 0.5},
        "selection": {"target": 7},
        "structure": {"add_node": 2.0, "prune": True},
    }
    resumed = neatgym.resume(tmp_path, generations=8, **changes)
    assert resumed.history[-1].nodes > 2 > train("xor", generations=8).history[-1].nodes
    assert outcome(neatgym.resume(tmp_path)) == outcome(resumed)
    shown, folded = (tmp_path / "report.html").read_text("utf-8").split("<details>")
    assert "From generation 3 on, weights.mutate was 0.5; before that, 1.0." in shown
    assert ">structure.add_node<" in shown and ">structure.add_link<" in folded
    with pytest.raises(NeatgymError, match=r"can't change structure\.hidden"):
        neatgym.resume(tmp_path, structure={"hidden": [3]})


def test_python_shows_progress_unless_it_is_silenced(capsys):
    train()
    out, err = capsys.readouterr()
    assert not out and "generation 2  best" in err and "champion: the score" in err
    train(progress=False)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_a_bar_that_moves_within_a_generation(monkeypatch):
    shown = []

    def display(content, **_):
        shown.append(content)
        return types.SimpleNamespace(update=display)

    class Patient(Toy):
        def reset(self, **start):
            # Each episode of the first generation waits for a new frame.
            count = len(shown)
            while 0 < len(shown) == count < 5:
                time.sleep(0.01)
            return super().reset(**start)

    monkeypatch.setitem(
        sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=1))
    )
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    train(Patient, generations=1, workers=1)
    bars = [float(re.search(r'value="(.*?)"', content["text/html"])[1]) for content in shown]
    assert 0 < bars[2] < bars[3] < 1 and "playing generation 0" in shown[3]["text/plain"]
    assert "generation 0  best" in shown[-1]["text/plain"]


def test_results_policies_and_comparisons_display_as_html():
    result = train()
    assert result._repr_html_().count("<svg") == 2 and "test mean" in result._repr_html_()
    assert 'aria-label="the network"' in result.policy._repr_html_()
    page = neatgym.compare("xor", weights=["neat", "gp"], seeds=2, generations=2)._repr_html_()
    assert "<td>gp</td>" in page and "<svg" in page


def test_the_champion_is_shown_while_the_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    marker = tmp_path / "rendered"

    class Shown(Toy):
        def __init__(self, render_mode=None):
            super().__init__()
            self.render_mode = render_mode

        def render(self):
            marker.touch()
            return [[0, 255]]

    @neatgym.hookimpl
    def neatgym_generation_end():
        deadline = time.monotonic() + 120
        while not marker.exists() and time.monotonic() < deadline:
            time.sleep(0.05)

    assert outcome(train(Shown, watch=True, plugins=[neatgym_generation_end])) == outcome(train(Toy))
    assert marker.exists()
