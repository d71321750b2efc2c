"""What needs processes of its own: kills, Ctrl-C, workers that fail, and envs from a script."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

import neatgym
from core.toys import CARTPOLE, SMALL, Dies, Raises, as_options, outcome, train

PATIENCE = 300
"""Seconds, after which a process counts as hung. It may have had to compile."""


@contextlib.contextmanager
def started(*arguments, folder):
    """Python in a process group of its own, as a shell would start it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, process_group=0, **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def command(plugin, task, *options, folder):
    (folder / "plugin.py").write_text(plugin)
    line = "train", task, "--plugin", "plugin.py", "--out", "run", *as_options(SMALL), *options
    return started("-m", "neatgym", *line, folder=folder)


KILLER = """
import os, signal
import neatgym.runs.run_folder

neatgym.runs.run_folder._LEAST_SECONDS_BETWEEN_SAVES = 0
neatgym.runs.run_folder._MOST_TIME_SPENT_SAVING = float("inf")
writes = iter(range(1, 100))
os.fsync = lambda file: next(writes) == {} and os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("write", [2, 4, 6, 11], ids=["config", "history", "checkpoint", "last champion"])
def test_a_run_killed_while_it_writes_resumes_to_the_unbroken_one(write, tmp_path):
    with command(KILLER.format(write), CARTPOLE, folder=tmp_path) as process:
        process.communicate(timeout=PATIENCE)
    assert process.returncode == -signal.SIGKILL
    assert outcome(neatgym.resume(tmp_path / "run")) == outcome(train(out=tmp_path / "unbroken"))
    for name in ("config.toml", "history.csv", "champion.json"):
        assert (tmp_path / "run" / name).read_text() == (tmp_path / "unbroken" / name).read_text()


def test_a_run_killed_before_its_first_checkpoint_can_start_again_in_its_folder(tmp_path):
    with command(KILLER.format(1), CARTPOLE, folder=tmp_path) as process:
        process.communicate(timeout=PATIENCE)
    assert process.returncode == -signal.SIGKILL
    assert outcome(train(out=tmp_path / "run")) == outcome(train())


STUCK = """
import multiprocessing, time
import gymnasium

class Stuck(gymnasium.Wrapper):
    def step(self, action):
        if multiprocessing.parent_process():
            print("stuck", flush=True)
            time.sleep(3600)
        return self.env.step(action)

gymnasium.register("Stuck-v0", lambda: Stuck(gymnasium.make("CartPole-v1").unwrapped))
"""


@pytest.mark.parametrize(
    ("send", "sent", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -signal.SIGKILL)]
)
def test_no_worker_outlives_ctrl_c_or_a_killed_parent(send, sent, status, tmp_path):
    with command(STUCK, "Stuck-v0", "--workers=3", folder=tmp_path) as process:
        assert process.stdout.read(12).count("stuck") == 2
        send(process.pid, sent)
        # The pipes close only when every process that inherited them is gone.
        _, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == status and "Traceback" not in err
    assert ("neatgym resume run" in err) == (sent == signal.SIGINT)


@pytest.mark.parametrize(
    ("env", "error", "message"),
    [(Raises, ZeroDivisionError, "the user's own"), (Dies, neatgym.NeatgymError, "worker process died")],
)
def test_a_failing_worker_ends_the_run_and_leaves_no_process(env, error, message):
    def workers():
        return {child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())}

    before = workers()
    # With a given scale this process never steps the env itself.
    with pytest.raises(error, match=message):
        train(env, workers=2, input_scale=[1, 1])
    assert workers() <= before


SCRIPT = f"""
import json
import gymnasium, neatgym
from gymnasium.envs.classic_control import CartPoleEnv

class Mine(CartPoleEnv):
    pass

gymnasium.register("Mine-v0", "__main__:Mine")
print(json.dumps(neatgym.train(TASK, workers=2, **{SMALL}).history))
"""


@pytest.mark.parametrize("task", ["'Mine-v0'", "lambda: gymnasium.make('Mine-v0')"])
def test_an_env_registered_in_a_script_reaches_the_workers(task, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT.replace("TASK", task))
    with started("script.py", folder=tmp_path) as process:
        out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    assert json.loads(out) == [list(row) for row in train("CartPole-v1").history]
