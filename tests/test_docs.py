"""The manual: its examples run, its links lead somewhere, and its reference is whole and up to date."""

import base64
import io
import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import nbclient
import nbformat
import pytest
from PIL import Image

import neatgym
from neatgym.cli import main
from neatgym.cli.arguments import parser
from neatgym.core.settings import Settings, Structure

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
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
    """In order, in an empty folder."""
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
            assert anchor in anchors(linked), f"{target}#{anchor}"


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def text_of(*names):
    return "\n".join((DOCS / name).read_text("utf-8") for name in names)


def test_the_reference_is_up_to_date():
    refreshed = runpy.run_path(str(ROOT / "tools" / "reference.py"))["refreshed"]
    pages = {page.name: page.read_text("utf-8") for page in DOCS.glob("*.md")}
    stale = [name for name, text in pages.items() if refreshed(text) != text]
    assert not stale, "run: python tools/reference.py"
    assert "| `population` | `48` | The number of genomes" in refreshed(
        '<!-- generated: settings("population") -->\nout of date\n<!-- end -->'
    )


def test_every_setting_has_one_row():
    rows = re.findall(r"^\| `(\w+)` \| (?:unset|`)", text_of("settings.md"), re.MULTILINE)
    assert sorted(rows) == sorted((Settings.model_fields | Structure.model_fields).keys() - {"structure"})


@pytest.mark.parametrize("kind", ["search", "selection", "weights", "mutation", "fitness"])
def test_every_strategy_has_a_section_and_every_option_a_row(kind):
    headings, page = anchors(DOCS / "strategies.md"), text_of("strategies.md", "mario.md")
    for name, strategy in neatgym.Registry().entries[kind].items():
        assert name in headings
        assert [option for option in strategy.model_fields if f"| `{option}` |" not in page] == []


def test_every_task_is_described():
    pages = text_of(*(page.name for page in DOCS.glob("*.md")))
    assert [name for name in neatgym.Registry().entries["task"] if f"`{name}`" not in pages] == []


def test_every_command_has_a_section():
    commands = re.findall(r"^    (\w+)", parser().format_help(), re.MULTILINE)
    assert "train" in commands and set(commands) <= set(anchors(DOCS / "commands.md"))


def test_every_public_name_has_one_entry():
    entries = re.findall(r"^### (.*)", text_of("api.md", "plugin-api.md"), re.MULTILINE)
    names = {*neatgym.__all__} - {"charts", "testing"}
    names |= {f"testing.{name}" for name in dir(neatgym.testing) if name.startswith("check_")}
    names |= {name for name in dir(neatgym.Registry().manager.hook) if name.startswith("neatgym_")}
    assert [name for name in names - {"testing.check_genomes"} if entries.count(name) != 1] == []


@pytest.mark.parametrize("name", ["api.md", "plugin-api.md", "strategies.md"])
def test_no_two_headings_of_a_reference_share_an_anchor(name):
    found = anchors(DOCS / name)
    assert [anchor for anchor in found if found.count(anchor) > 1] == []


def test_the_site_and_the_readme_list_the_pages_in_one_order():
    sections = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    site = [page for section in sections for pages in section.values() for page in pages]
    table = (ROOT / "README.md").read_text("utf-8").partition("## Manual")[2]
    assert ["index.md", *re.findall(r"\(docs/([\w-]+\.md)\)", table)] == site


def test_the_tutorial_shows_what_its_first_command_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    command, shown = re.search(
        r"(?s)```sh\nneatgym (.*?)\n.*?```text\n(.*?)```", text_of("tutorial.md")
    ).groups()
    main(command.split())
    printed, shown = (re.sub(r"in [\d.]+ s", "", text) for text in (capsys.readouterr().out, shown))
    assert printed.startswith(shown)


def test_the_notebook_gives_a_curve_a_network_and_a_recording(tmp_path):
    notebook = nbformat.read(DOCS / "notebook.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    result, network, recording, returns = (one.data for one in outputs if one.output_type == "execute_result")
    assert "<th>solved</th><td>True" in result["text/html"] and "fitness by generation" in result["text/html"]
    assert 'aria-label="the network"' in network["text/html"]
    assert Image.open(io.BytesIO(base64.b64decode(recording["image/gif"]))).n_frames > 20
    assert returns["text/plain"].count(",") == 4
