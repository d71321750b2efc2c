import base64
import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import neatgym
from neatgym.cli import main
from neatgym.output.showing.charts import Series, line_chart
from showcase import CARTPOLE, HOSTILE, Walk, command, train

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def page_of(run):
    return (run / "report.html").read_text("utf-8")


def recording_of(run):
    return Image.open(io.BytesIO(base64.b64decode(re.search(r'image/gif;base64,([^"]+)', page_of(run))[1])))


def lines_of(picture):
    lines = ElementTree.fromstring(picture).findall("{*}polyline")
    return [np.array([point.split(",") for point in line.get("points").split()], float) for line in lines]


def rewrite_champion(run, change):
    champion = json.loads((run / "champion.json").read_text())
    change(champion)
    (run / "champion.json").write_text(json.dumps(champion))


def test_every_run_with_a_folder_gets_a_page(tmp_path):
    result = train(out=tmp_path / "run", generations=8, weights="gp", max_steps=200, env={"length": 0.75})
    page = page_of(result.run)
    assert html.escape(result.policy.formula) in page
    assert f"<dd>{result.test_mean:.4g}</dd>" in page
    assert "env.length</th><td>0.75<" in page
    assert page.count('class="link"') == result.policy.link_count
    assert recording_of(result.run).n_frames > 1
    curve, species, size = re.findall("<svg.*?</svg>", page, re.DOTALL)[:3]
    curve, size = lines_of(curve), lines_of(size)
    assert [len(curve), len(size)] == [3, 2]
    assert species.count("<polygon") >= max(row.species for row in result.history)
    assert np.corrcoef(curve[1][:, 1], [row.mean for row in result.history])[0, 1] < -0.999
    assert all(target.startswith("data:") for target in re.findall(r'(?:src|href)="([^"]*)', page))
    (result.run / "report.html").unlink()
    main(["report", str(result.run)])
    assert page_of(result.run).count("<section") == page.count("<section")


def test_a_function_that_takes_render_mode_is_recorded(tmp_path):
    run = train(lambda render_mode=None: Walk(render_mode), out=tmp_path / "run").run
    assert recording_of(run).n_frames == 21
    assert "There is no recording" in neatgym.report(run).read_text("utf-8")
    neatgym.report(run, Walk)
    assert recording_of(run).n_frames == 21


class Broken(Walk):
    def render(self):
        print("noise")
        raise RuntimeError("no <GPU>")


@pytest.mark.parametrize(
    ("task", "cause"),
    [("xor", "data set"), (lambda: Walk(), "doesn&#39;t render"), (Broken, "RuntimeError: no &lt;GPU&gt;")],
)
def test_without_a_recording_the_page_says_why(tmp_path, capsys, task, cause):
    page = page_of(train(task, out=tmp_path / "run").run)
    assert re.search(f"There is no recording: .*{cause}", page)
    assert 'id="network"' in page
    assert capsys.readouterr().out == ""


def test_a_page_that_cannot_be_written_does_not_cost_the_result(tmp_path, caplog):
    class Obstacle:
        @neatgym.hookimpl
        def neatgym_generation_end(self):
            (tmp_path / "report.html").mkdir(exist_ok=True)

    assert train("xor", out=tmp_path, plugins=[Obstacle()]).generations == 3
    assert "it has no report: can't write" in caplog.text


def test_slow_rendering_shortens_the_recording(tmp_path):
    class Slow(Walk):
        def render(self):
            time.sleep(0.3)
            return super().render()

    assert 2 <= recording_of(train(Slow, out=tmp_path / "run").run).n_frames <= 5


def test_recording_a_pygame_env_leaves_the_json_clean(tmp_path):
    done = command(
        "train", "CartPole-v1", "--generations=1", "--population=4", "--json", "--out", tmp_path / "run"
    )
    assert json.loads(done.stdout)["generations"] == 1
    ours = "CartPole", "best and mean", "playing", "generation", "testing", "Compiling"
    assert [line for line in done.stderr.splitlines() if not line.startswith(ours)] == []
    assert recording_of(tmp_path / "run").size == (600, 400)


@pytest.mark.parametrize("hook", ["neatgym_run_start", "neatgym_generation_end"])
def test_a_stopped_run_is_reported_from_its_checkpoint(tmp_path, hook):
    @neatgym.hookimpl(trylast=True)
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path, max_steps=20, plugins=[type("Stop", (), {hook: staticmethod(interrupt)})()])
    page, played = neatgym.report(tmp_path).read_text("utf-8"), hook == "neatgym_generation_end"
    assert "unfinished" in page
    assert f"after {int(played)} generation" in page
    assert ("image/gif" in page) == played
    neatgym.resume(tmp_path)
    with (tmp_path / "history.csv").open() as history:
        assert f"after {len(list(csv.DictReader(history)))} generations" in page_of(tmp_path)
    assert "unfinished" not in page_of(tmp_path)


def test_a_strangers_run_imports_nothing(tmp_path, monkeypatch):
    run = train(out=tmp_path / "run", max_steps=20).run
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    rewrite_champion(run, lambda champion: champion["origin"].update(env_id="planted:Planted-v0"))
    assert "--plugin planted" in neatgym.report(run).read_text("utf-8")
    assert "planted" not in sys.modules


@pytest.mark.parametrize("name", ["checkpoint.npz", "champion.json", "result.json"])
def test_a_damaged_file_is_named_and_the_old_page_stays(tmp_path, name):
    page = page_of(train("xor", out=tmp_path).run)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:30])
    with pytest.raises(neatgym.NeatgymError, match=name):
        neatgym.report(tmp_path)
    assert page_of(tmp_path) == page


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(neatgym.NeatgymError, match="not a run folder"):
        neatgym.report(tmp_path)


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
def test_chromium_shows_the_pictures_and_hostile_text_as_text(tmp_path):
    class Named:
        @neatgym.hookimpl
        def neatgym_register(self, registry):
            registry.task(HOSTILE, neatgym.Task(env=CARTPOLE))

    run = train(HOSTILE, out=tmp_path / "run", max_steps=40, plugins=[Named()]).run
    rewrite_champion(run, lambda champion: champion.update(formula=HOSTILE))
    neatgym.report(run)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --window-size=1280,1600 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    places = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"]
    line = [CHROMIUM, *flags.split(), *places, (run / "report.html").as_uri()]
    document = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<script" not in document
    assert document.count("&lt;script&gt;") == 4, "in the title, the heading, the formula and the settings"
    assert document.count("<svg") == 4
    pixels = np.array(Image.open(tmp_path / "page.png").convert("RGB"), int)
    for what, colour in {"the pole": (0xD9, 0x82, 0x2B), "a curve": (0x00, 0x72, 0xB2)}.items():
        assert (np.abs(pixels - colour).max(axis=2) < 6).sum() > 100, what


def test_a_long_series_is_thinned_and_keeps_its_peak():
    heights = np.zeros(100_000)
    heights[31_337], heights[5] = 1, np.nan
    (line,) = lines_of(
        line_chart([Series(HOSTILE, np.arange(len(heights)), heights)], HOSTILE, HOSTILE, HOSTILE)
    )
    assert len(line) < 1000
    assert len(np.unique(line[:, 1])) == 2


@pytest.mark.parametrize("heights", [[0, 0], [7, 7], [-1e308, 1e308], [1e-320, 0], [1e9, 1e9 + 1]])
def test_any_range_fits_the_chart(heights):
    (line,) = lines_of(line_chart([Series("a", [0, 1], heights, heights, heights)], "x", "y"))
    assert ((line >= 0) & (line <= 640)).all()


def test_half_a_surrogate_pair_in_a_checkpoint_does_not_stop_the_page(tmp_path):
    run = train(CARTPOLE, out=tmp_path / "run", max_steps=40).run
    with np.load(run / "checkpoint.npz") as file:
        arrays = dict(file)
    document = json.loads(arrays["document"].tobytes())
    document["settings"]["task"] = "odd\ud800name"
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    np.savez(run / "checkpoint.npz", **arrays)
    assert "odd?name" in neatgym.report(run).read_text("utf-8")
