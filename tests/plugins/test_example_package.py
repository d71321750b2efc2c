import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "examples" / "neatgym-example"
SOURCES = sorted(PACKAGE.glob("src/*/*.py"))
GUIDE = (ROOT / "docs" / "plugins.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python with the example package installed."""
    target = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--no-deps", "--no-cache", "--python", sys.executable, "--target", target]
    subprocess.run([sys.executable, "-m", "uv", *install, PACKAGE], check=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(target)}
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, cwd=target.parent, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_each_example_is_short_and_is_in_the_guide(source):
    code = source.read_text()
    assert len(code.splitlines()) <= 20
    assert code in blocks("python")


def test_the_guides_entry_points_are_the_examples():
    (entry_points,) = blocks("toml")
    assert entry_points in (PACKAGE / "pyproject.toml").read_text()


def test_the_guides_command_finds_every_plugin_through_its_entry_point(python):
    (command,) = re.findall(r"^neatgym (train majority --selection .*)", GUIDE, re.MULTILINE)
    done = python("-m", "neatgym", *shlex.split(command), "--json")
    assert json.loads(done.stdout)["solved"]
    assert all(word in done.stderr for word in ("majority", "duel", "self-adaptive", "worst", "New champion"))


def test_the_guides_one_file_plugin_runs(python, tmp_path):
    (tmp_path / "brisk.py").write_text(blocks("python")[0])
    (command,) = re.findall(r"^neatgym (train .*brisk.*)", GUIDE, re.MULTILINE)
    words = [str(tmp_path / word) if word == "brisk.py" else word for word in shlex.split(command)]
    assert "fitness brisk" in python("-m", "neatgym", *words, "--generations=2").stderr


def test_the_guides_other_code_runs_and_the_examples_conform(python):
    examples = [source.read_text() for source in SOURCES]
    code = "\n".join(block for block in blocks("python") if block not in examples)
    assert "check_selection" in code
    python("-c", code)
