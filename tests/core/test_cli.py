"""The command line, in this process."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import neatgym
from core.toys import CARTPOLE, SMALL, as_options, train
from neatgym.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def command(capsys):
    def run(line):
        main(shlex.split(line))
        return capsys.readouterr()

    return run


TRAIN = f"train {CARTPOLE} {shlex.join(as_options(SMALL))}"


def test_json_is_one_object_that_agrees_with_python(command):
    for line, generations in ((TRAIN + " --out a", 3), ("resume a --generations 5", 5)):
        printed, result = json.loads(command(f"{line} --json").out), train(generations=generations)
        names = "solved", "generations", "evaluations", "steps", "best_fitness"
        assert [printed[name] for name in names] == [getattr(result, name) for name in names]
        assert printed["run"] == "a" and printed["seconds"] > 0
    returns = neatgym.evaluate(result.policy, episodes=2, seed=5, env={"length": 0.1})
    printed = json.loads(command("eval a --episodes 2 --seed 5 --set env.length=0.1 --json").out)
    assert printed == {"mean": sum(returns) / 2, "returns": returns}


def test_ablate_has_a_row_for_each_hidden_node(command):
    command(f"{TRAIN} --out a --set structure.hidden=[2] --set structure.fixed=true")
    assert [row["removed"] for row in json.loads(command("ablate a --json").out)["rows"]] == [None, 5, 6]


def test_off_a_terminal_progress_is_plain_lines_on_stderr(command):
    out, err = command(TRAIN)
    assert "generation 2 " in err and "\x1b" not in err and "\r" not in err
    assert "generation 2 " not in out and "neatgym eval runs/" in out


def test_on_a_terminal_progress_is_live_and_the_cursor_comes_back(command, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    out, err = command(f"{TRAIN} --json")
    hide, show = "\x1b[?25l", "\x1b[?25h"
    assert err.index(hide) < err.rindex("generation 2 ") < err.index(show)
    assert json.loads(out)["generations"] == 3


def test_trains_that_start_together_get_a_folder_each(command, monkeypatch):
    real, folders = neatgym.train, []

    def overtaken(*arguments, **keywords):
        monkeypatch.setattr(neatgym, "train", real)
        folders.append(json.loads(command(f"{TRAIN} --json").out)["run"])
        return real(*arguments, **keywords)

    monkeypatch.setattr(neatgym, "train", overtaken)
    last = json.loads(command(f"{TRAIN} --json").out)["run"]
    assert sorted(map(Path, [last, *folders])) == sorted(Path("runs").iterdir())


@pytest.mark.parametrize(
    "options", ["--fitness reward --set fitness.scale=2", "--set fitness.scale=2 --set fitness=reward"]
)
def test_flags_and_set_override_the_config_in_any_order(command, options):
    Path("mine.toml").write_text('population = 3\nrecurrent = true\nfitness = "gruau"\n')
    command(f"{TRAIN} --config mine.toml --out a {options}")
    settings = neatgym.resume("a").settings
    assert (settings.population, settings.recurrent, settings.fitness["scale"]) == (12, True, 2)


def test_list_shows_tasks_strategies_and_their_settings(command):
    assert {"cartpole", "species", "neat", "reward", "fitness.scale"} <= set(command("list").out.split())


MISTAKES = {
    "train": "name a task",
    "train xor --generatons 3": "did you mean '--generations'",
    "train --populaton=3 xor": "did you mean '--population'",
    "train xor -seed 3": "did you mean '--seed'",
    "train xor --start_from b": "did you mean '--start-from'",
    "train xor --max-steps 3": "did you mean '--set max_steps=VALUE'",
    "train xor --weights.rate=0.1": "did you mean '--set weights.rate=VALUE'",
    "play missing --env.length 1": "did you mean '--set env.length=VALUE'",
    "play missing --recrod b.gif": "did you mean '--record'",
    "eval missing --recurrent": "unknown flag '--recurrent'; choose from: --episodes, ",
    "train cartpol": "did you mean 'cartpole'",
    "train CartPole-v9": "did you mean 'CartPole-v",
    "train no_such_module:Env-v0": "no_such_module",
    "train .relative:Env-v0": ".relative",
    "train xor --weights naet": "did you mean 'neat'",
    "train xor --population 1": "population",
    "train xor --population 10000000": "population",
    "train xor --minutes nan": "minutes",
    "train xor --seed -1": "seed",
    "train xor --set episdes=2": "did you mean 'episodes'",
    "train xor --set structure=5": "structure",
    "train xor --set fitness=5": "fitness",
    "train xor --set env.length=1": "table",
    "train xor --set out=a": "out is not a setting",
    "train cartpole --set env.lenght=1": "did you mean 'env.length'",
    "train cartpole --set env.length=-1": "length must be",
    "train cartpole --set env.length=long": "'length': 'long'",
    "train cartpole --set env.observe_position=no": "true or false",
    "train double-pole --set env.velocities=no": "true or false",
    "train cartpole --fitness gruau": "wobble",
    "train xor --config missing.toml": "missing.toml",
    "train xor --plugin missing.py": "missing.py",
    "train xor --out a": "won't be overwritten",
    "train xor --out a/config.toml/b": "can't write",
    "resume missing": "not a run folder",
    "resume a --set seed=1": "can't change seed",
    "resume a --set fitness=novelty": "can't change the fitness",
    "resume a --generations 0": "generations",
    "eval missing": "missing",
    "eval a/history.csv": "not a neatgym policy",
    "eval a --episodes 0": "episodes",
    "eval a --seed -1": "seed",
    "eval a --set population=3": "population",
    "eval a --task Pendulum-v1": "acts in",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_one_message_and_status_two(line, command, capsys):
    if "a" in line.replace("/", " ").split():
        command(f"{TRAIN} --out a")
    with pytest.raises(SystemExit) as stop:
        command(line)
    out, err = capsys.readouterr()
    assert (stop.value.code, out, err.count("neatgym: ")) == (2, "", 1)
    assert err.splitlines()[-1].startswith("neatgym: ") and MISTAKES[line] in err.splitlines()[-1]


def test_a_misspelt_command_gets_the_nearest_one(command, capsys):
    with pytest.raises(SystemExit):
        command("trian xor")
    assert "meant 'train'" in capsys.readouterr().err


def test_a_refused_run_leaves_no_folder(command):
    with pytest.raises(SystemExit):
        command("train xor --population 1")
    assert not list(Path().iterdir())


def test_a_reader_that_leaves_early_causes_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "neatgym", "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_broken_pipe_of_the_users_own_is_not_hidden(command):
    Path("piped.py").write_text(
        "import neatgym\n@neatgym.hookimpl\ndef neatgym_run_start():\n    raise BrokenPipeError('mine')\n"
    )
    with pytest.raises(BrokenPipeError, match="mine"):
        command(f"{TRAIN} --plugin piped.py")
