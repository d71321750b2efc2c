"""Runs on disk: resuming, repeating, and files that have come to harm."""

import csv
import errno
import io
import itertools
import json
import os
import sys
import zipfile

import numpy as np
import pytest

import neatgym
from core.toys import Toy, outcome, train
from neatgym import NeatgymError
from neatgym.runs import config_file, run_folder


@pytest.fixture
def run(tmp_path):
    return train(out=tmp_path / "run").run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rewrite_checkpoint(run, change, save=np.savez):
    with np.load(run / "checkpoint.npz") as file:
        arrays = dict(file)
    document = json.loads(arrays["document"].tobytes())
    change(document, arrays)
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    save(run / "checkpoint.npz", **arrays)


@pytest.mark.parametrize(
    "settings",
    [
        {"episodes": 4, "validation_episodes": 10},
        {"task": "xor"},
        {"task": "double-pole-no-velocity"},
        {"structure": {"sensors": "recent"}},
    ],
    ids=str,
)
def test_a_resumed_run_is_the_unbroken_one(settings, tmp_path):
    train(out=tmp_path, generations=3, **settings)
    assert outcome(neatgym.resume(tmp_path, generations=7)) == outcome(train(generations=7, **settings))


def test_a_run_interrupted_in_mid_generation_resumes_to_the_unbroken_one(tmp_path):
    calls = itertools.count()

    def impatient(episodes):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return episodes["return"].mean(axis=1)

    with pytest.raises(KeyboardInterrupt):
        train(fitness=impatient, generations=6, out=tmp_path)
    assert outcome(neatgym.resume(tmp_path, fitness=impatient)) == outcome(train(generations=6))


def test_resuming_a_finished_run_plays_no_further_generation(run):
    assert outcome(neatgym.resume(run)) == outcome(train())


def test_python_objects_must_be_passed_again(tmp_path):
    def brisk(episodes):
        return (episodes["return"] / episodes["steps"]).mean(axis=1)

    train(Toy, fitness=brisk, out=tmp_path)
    with pytest.raises(NeatgymError, match="pass it again"):
        neatgym.resume(tmp_path)
    with pytest.raises(NeatgymError, match="brisk"):
        neatgym.resume(tmp_path, Toy)
    resumed = neatgym.resume(tmp_path, Toy, fitness=brisk, generations=5)
    assert outcome(resumed) == outcome(train(Toy, fitness=brisk, generations=5))


@pytest.mark.parametrize(
    "change",
    [
        {"episodes": 5},
        {"fitness": "gruau"},
        {"fitness": len},
        {"structure": {"bias": False}},
    ],
)
def test_resume_refuses_to_change_the_experiment(run, change):
    with pytest.raises(NeatgymError, match="can't change"):
        neatgym.resume(run, **change)


def test_the_history_file_holds_the_history(tmp_path):
    history = train(out=tmp_path).history
    with (tmp_path / "history.csv").open() as file:
        rows = [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
    assert rows == [row._asdict() for row in history]


@pytest.mark.parametrize(
    "settings",
    [
        {"seed": None, "env": {"length": 0.4}, "structure": {"hidden": [2]}},
        {"task": "double-pole-no-velocity", "fitness": "reward"},
        {"task": "double-pole-no-velocity", "max_steps": None},
        {"task": "double-pole", "input_scale": None},
    ],
    ids=str,
)
def test_the_saved_config_repeats_the_run(settings, tmp_path):
    first = train(out=tmp_path, **settings)
    again = neatgym.train(config=tmp_path / "config.toml")
    assert (again.settings, outcome(again)) == (first.settings, outcome(first))


def test_a_config_with_a_byte_order_mark_and_windows_line_ends_reads_the_same(run):
    config = run / "config.toml"
    config.write_text(config.read_text(), "utf-8-sig", newline="\r\n")
    assert outcome(neatgym.train(config=config)) == outcome(train())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'task = "cartp', "not valid TOML"),
        (b"[NEAT]\nfitness_criterion = max\n", "from-neat-python"),
        (b'[project]\nname = "other"\n', "unknown setting 'project'"),
        (b"version = 99\n", "newer"),
        ("seed = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_config_is_refused(tmp_path, content, cause):
    (tmp_path / "config.toml").write_bytes(content)
    with pytest.raises(NeatgymError, match=cause):
        train(config=tmp_path / "config.toml")


def test_a_misspelt_task_in_a_config_gets_the_nearest_name(tmp_path):
    (tmp_path / "config.toml").write_text('task = "cartpol"')
    with pytest.raises(NeatgymError, match="did you mean 'cartpole'"):
        neatgym.train(config=tmp_path / "config.toml")


def test_an_oversized_config_is_refused(tmp_path):
    with (tmp_path / "config.toml").open("wb") as file:
        file.truncate(config_file.MAX_CONFIG_BYTES + 1)
    with pytest.raises(NeatgymError, match="larger than the limit"):
        train(config=tmp_path / "config.toml")


def test_a_module_that_a_config_or_a_checkpoint_names_is_not_imported(run, tmp_path, monkeypatch):
    (tmp_path / "stranger.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    (run / "config.toml").write_text('task = "stranger:Theirs-v0"')
    rewrite_checkpoint(run, lambda document, _: document["settings"].update(task="stranger:Theirs-v0"))
    with pytest.raises(NeatgymError, match="--plugin stranger"):
        neatgym.train(config=run / "config.toml")
    with pytest.raises(NeatgymError, match="--plugin stranger"):
        neatgym.resume(run)
    assert "stranger" not in sys.modules


@pytest.mark.parametrize("name", ["", "config.toml"])
def test_nothing_is_overwritten(run, name):
    before = contents(run)
    with pytest.raises(NeatgymError, match="won't be overwritten"):
        train(out=run / name, seed=1)
    assert contents(run) == before


def test_a_folder_in_use_keeps_a_second_run_out(run, tmp_path):
    with run_folder.locked(run), pytest.raises(NeatgymError, match="another process"):
        neatgym.resume(run)
    with run_folder.locked(tmp_path / "new"), pytest.raises(NeatgymError, match="another process"):
        train(out=tmp_path / "new")


def test_a_full_disk_leaves_the_earlier_files_good(run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(run)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(NeatgymError, match=r"checkpoint\.npz: No space left"):
        neatgym.resume(run, generations=5)
    assert contents(run) == before


def test_a_bad_fitness_leaves_the_last_checkpoint_good(tmp_path):
    def flaky(episodes):
        return episodes["return"].mean(axis=1) + flaw

    flaw = 0
    train(fitness=flaky, out=tmp_path)
    flaw = np.where(np.arange(12) == 5, np.nan, 0)
    with pytest.raises(NeatgymError, match="fitness 'flaky' of genome 5 is nan"):
        neatgym.resume(tmp_path, fitness=flaky, generations=5)
    flaw = 0
    assert outcome(neatgym.resume(tmp_path, fitness=flaky, generations=5)) == outcome(train(generations=5))


def foreign_archive(_):
    np.savez(file := io.BytesIO(), weights=np.zeros(3))
    return file.getvalue()


@pytest.mark.parametrize(
    "harm",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda _: b"generation,best\n", foreign_archive],
    ids=["empty", "cut off", "text", "foreign"],
)
def test_a_broken_checkpoint_is_refused_and_left_as_it_is(run, harm):
    checkpoint = run / "checkpoint.npz"
    checkpoint.write_bytes(harm(checkpoint.read_bytes()))
    before = contents(run)
    with pytest.raises(NeatgymError, match="cut off, damaged or not a neatgym checkpoint"):
        neatgym.resume(run)
    assert contents(run) == before


def test_a_changed_byte_in_any_array_is_noticed(run):
    checkpoint = run / "checkpoint.npz"
    sound = checkpoint.read_bytes()
    with zipfile.ZipFile(checkpoint) as archive:
        places = [sound.index(b"{'descr'", entry.header_offset) for entry in archive.infolist()]
    for place in places:
        checkpoint.write_bytes(sound[:place] + b"(" + sound[place + 1 :])
        with pytest.raises(NeatgymError, match="damaged"):
            neatgym.resume(run)


def link_to_nowhere(document, arrays):
    arrays[document["parts"]["search"]["genomes"][1]["$array"]]["target"] = 10**6


def spoil(part, name, value):
    def change(document, arrays):
        arrays[document["parts"][part][name]["$array"]][...] = value

    return change


def impossible_episodes(document, arrays):
    arrays[document["history"]["$array"]]["episodes"] = 0


@pytest.mark.parametrize(
    ("change", "save", "cause"),
    [
        (lambda document, _: document.update(version=99), np.savez, "newer"),
        (lambda document, _: document["parts"].pop("champions"), np.savez, "damaged"),
        (link_to_nowhere, np.savez, "node that doesn't exist"),
        (spoil("selection", "species", 10**6), np.savez, "species that doesn't exist"),
        (spoil("selection", "species", 0), np.savez, "species that doesn't exist"),
        (spoil("selection", "threshold", np.nan), np.savez, "threshold"),
        (impossible_episodes, np.savez, "count of episodes"),
        (lambda _, arrays: arrays.update({"0": np.array([{}])}), np.savez, "allow_pickle"),
        (lambda _, arrays: arrays.update(swelling=np.zeros(10**6)), np.savez_compressed, "compressed"),
    ],
)
def test_a_checkpoint_that_we_did_not_write_is_refused(run, change, save, cause):
    rewrite_checkpoint(run, change, save)
    with pytest.raises(NeatgymError, match=cause):
        neatgym.resume(run)


def test_an_env_keyword_that_json_would_change_is_never_saved_as_another(tmp_path):
    settings = {"task": lambda size: Toy(), "env": {"size": (1, 2)}}
    with pytest.raises(NeatgymError, match=r"env.size is \(1, 2\)"):
        train(out=tmp_path / "run", **settings)
    train(**settings).policy.save(tmp_path / "policy.json")
    assert neatgym.load_policy(tmp_path / "policy.json").origin.env == {}
    with pytest.raises(NeatgymError, match=r"env\.size, which a file can't hold"):
        neatgym.evaluate(tmp_path / "policy.json", task=settings["task"])
    assert neatgym.evaluate(tmp_path / "policy.json", **settings)


def test_a_function_with_a_built_ins_name_is_not_swapped_for_it_on_resume(tmp_path):
    def reward(episodes):
        return -episodes["return"].mean(axis=1)

    train(fitness=reward, out=tmp_path)
    with pytest.raises(NeatgymError, match="<reward>"):
        neatgym.resume(tmp_path, generations=5)
    assert neatgym.resume(tmp_path, generations=5, fitness=reward).history[-1].best < 0


def test_a_run_refused_in_its_first_generation_leaves_its_folder_free(tmp_path):
    with pytest.raises(NeatgymError, match="wobble"):
        train(fitness="gruau", out=tmp_path)
    assert train(out=tmp_path).generations == 3


def test_resuming_to_fewer_generations_leaves_a_config_that_repeats_the_run(tmp_path):
    whole = train(out=tmp_path)
    neatgym.resume(tmp_path, generations=1)
    assert neatgym.train(config=tmp_path / "config.toml").history == whole.history
