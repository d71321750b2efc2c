"""The commands and the code on each page run, in order, in an empty folder."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import neatgym
from neatgym.cli import main
from neatgym.core.settings import Settings, Structure

ROOT = Path(__file__).parents[1]
# The plugin guide needs its package installed, and has a test of its own.
PAGES = [ROOT / "README.md", *sorted(page for page in ROOT.glob("docs/*.md") if page.name != "plugins.md")]
BRIEF = "--generations 2 --population 8 --set max_steps=50 --set test_episodes=1 --set validation_episodes=2"
SHORTENED = {
    "train": f"{BRIEF} --set final_episodes=1 --workers 1",
    "compare": f"{BRIEF} --seeds 2",
    "resume": "--generations 3",
    "eval": "--episodes 1",
    "ablate": "--episodes 1",
    "play": "--seconds 0.2",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    if page.name == "mario.md":
        pytest.importorskip("gym_super_mario_bros")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    names = {"__name__": "__main__"}
    for language, code in re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if file := re.match(r"# (\S+\.(?:py|toml))\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "diff":
            exec(compile(re.sub(r"(?m)^(-.*|[ +])", "", code), page.name, "exec"), names)
        elif language == "sh":
            for line in re.findall(r"^neatgym (.*)", code, re.MULTILINE):
                words = shlex.split(line, comments=True)
                main([*words, *SHORTENED.get(words[0], "").split()])


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs" / "plugins.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_every_setting_and_option_is_explained():
    settings, strategies = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("settings.md", "strategies.md")
    )
    assert [
        name for name in Settings.model_fields | Structure.model_fields if f"`{name}" not in settings
    ] == []
    for seam in ("selection", "weights"):
        for strategy in neatgym.Registry().entries[seam].values():
            assert [name for name in strategy.model_fields if f"`{name}`" not in strategies] == []
