"""On a real scheduler and real workers, which the tests start on loopback."""

import contextlib
import functools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import distributed
import gymnasium
import numpy as np
import pytest

import neatgym
from neatgym.cli import main
from neatgym.rollouts import cluster as cluster_route
from showcase import CARTPOLE, Tell, Trap, Walk, train


class Cluster(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self.workers = folder, []
        self.scheduler = self._start("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        deadline = time.monotonic() + 60
        while not (folder / "scheduler.json").exists() or not (
            folder / "scheduler.json"
        ).read_text().endswith("}"):
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.05)
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]

    def _start(self, role, *options):
        line = [sys.executable, "-m", "dask", role, "--host=127.0.0.1", "--no-dashboard", *options]
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*line, "--scheduler-file=scheduler.json"],
                cwd=self._folder,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def staff(self, count):
        """Start workers until `count` are alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        for _ in range(count - len(self.workers)):
            self.workers.append(
                self._start("worker", "--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0")
            )
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=60)
        return self.address


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def closed_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


def outcome(result):
    return result.history, result.policy.genome.links.tolist(), result.test_returns, result.steps


class AfterFirstGeneration:
    def __init__(self, action):
        self._action = action

    @neatgym.hookimpl
    def neatgym_generation_end(self, generation):
        if generation.generation == 0:
            self._action()


@pytest.mark.parametrize(
    ("task", "options"), [(lambda: Walk(), {"weights": "hebb"}), (CARTPOLE, {"max_steps": 100})]
)
def test_the_result_equals_the_local_one(cluster, task, options):
    remote = train(task, cluster=cluster.staff(2), **options)
    assert remote.route == "cluster"
    assert outcome(remote) == outcome(train(task, **options))


def test_a_final_env_is_played_by_the_workers(cluster, tmp_path):
    gymnasium.register("Tell-v0", Tell, kwargs={"folder": str(tmp_path)})
    task = neatgym.Task(env=Walk, final_env="Tell-v0")
    remote = train(task, cluster=cluster.staff(2))
    assert (
        set() < {int(path.name) for path in tmp_path.iterdir()} <= {worker.pid for worker in cluster.workers}
    )
    assert outcome(remote) == outcome(train(task))
    del gymnasium.registry["Tell-v0"]


def test_the_users_exception_is_shown(cluster):
    class Faulty(Walk):
        def step(self, action):
            raise ZeroDivisionError("the wheels came off")

    with pytest.raises(ZeroDivisionError, match="the wheels came off"):
        train(Faulty, cluster=cluster.staff(2), input_scale=[1, 1])


def test_the_address_is_not_saved_and_resume_takes_it(cluster, tmp_path, capsys):
    address = cluster.staff(2)
    train(out=tmp_path, cluster=address, generations=1, max_steps=30)
    assert not any(address.encode() in path.read_bytes() for path in tmp_path.iterdir())
    for generations, options, route in [(2, [], "fused"), (3, ["--cluster", address], "cluster")]:
        main(["resume", str(tmp_path), f"--generations={generations}", "--json", *options])
        assert json.loads(capsys.readouterr().out)["route"] == route


def test_a_worker_killed_in_mid_generation_changes_nothing(cluster, tmp_path):
    fuse = tmp_path / "fuse"
    task = functools.partial(Trap, fuse)
    remote = train(task, cluster=cluster.staff(2), plugins=[AfterFirstGeneration(fuse.touch)])
    assert sorted(worker.poll() is None for worker in cluster.workers) == [False, True]
    assert outcome(remote) == outcome(train(task))


def test_losing_every_worker_is_an_error_and_so_is_having_none(cluster, monkeypatch):
    monkeypatch.setattr(cluster_route, "_SECONDS_FOR_REPLACEMENT", 0.5)
    killer = AfterFirstGeneration(lambda: [worker.kill() for worker in cluster.workers])
    with pytest.raises(neatgym.NeatgymError, match="no workers"):
        train(Walk, cluster=cluster.staff(1), plugins=[killer])
    began = time.monotonic()
    with pytest.raises(neatgym.NeatgymError, match=f"no workers.*dask worker {cluster.address}"):
        train(Walk, cluster=cluster.address)
    assert time.monotonic() - began < 10


def test_losing_the_scheduler_is_an_error(tmp_path):
    with Cluster(tmp_path) as doomed, pytest.raises(neatgym.NeatgymError, match="lost the connection"):
        train(Walk, cluster=doomed.staff(1), plugins=[AfterFirstGeneration(doomed.scheduler.kill)])


def test_an_address_that_does_not_answer_is_a_quick_error(closed_address, tmp_path, capsys):
    began = time.monotonic()
    with pytest.raises(SystemExit, match="2"):
        main(["train", "cartpole", "--cluster", closed_address, "--out", str(tmp_path / "run")])
    assert time.monotonic() - began < 10
    assert f"no Dask scheduler answers at {closed_address}" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_file_cannot_make_a_run_connect(closed_address, tmp_path):
    run = train(out=tmp_path / "run", generations=1, max_steps=30).run
    (tmp_path / "planted.toml").write_text(
        f'cluster = "{closed_address}"\n' + (run / "config.toml").read_text()
    )
    with pytest.raises(neatgym.NeatgymError, match="pass --cluster"):
        neatgym.train(config=tmp_path / "planted.toml")
    with np.load(run / "checkpoint.npz") as saved:
        arrays = dict(saved)
    document = json.loads(arrays["document"].tobytes())
    document["settings"]["cluster"] = closed_address
    np.savez(
        run / "checkpoint.npz",
        **arrays | {"document": np.frombuffer(json.dumps(document).encode(), np.uint8)},
    )
    assert neatgym.resume(run, generations=2).route == "fused"


def test_mistakes_are_named(closed_address, monkeypatch):
    for task, address, cause in [
        ("xor", closed_address, "table"),
        (Walk, "", "bad setting cluster"),
        (Walk, "nonsense://", "nonsense"),
    ]:
        with pytest.raises(neatgym.NeatgymError, match=cause):
            train(task, cluster=address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "neatgym.rollouts.cluster")
    with pytest.raises(neatgym.NeatgymError, match="extra 'cluster'"):
        train(Walk, cluster=closed_address)
