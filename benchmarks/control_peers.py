"""Stable-Baselines3's PPO and sb3-contrib's ARS, with RL Zoo's settings, on the envs of `control.py`.

It needs `pip install rl_zoo3`, which brings PyTorch, and doesn't need neatgym.
"""

import argparse
import contextlib
import copy
import io
import os
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import yaml
from rl_zoo3.exp_manager import ExperimentManager
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

SNAPSHOTS = 4


class Snapshots(BaseCallback):
    """Keeps the policy at even intervals, to be scored off the clock, and ends the run."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds, self.began, self.taken = seconds, None, []

    def _on_step(self) -> bool:
        # From the first step, so that starting ARS's workers doesn't count.
        self.began = self.began or time.perf_counter()
        elapsed = time.perf_counter() - self.began
        if elapsed >= self.seconds * (len(self.taken) + 1) / SNAPSHOTS:
            normaliser = self.model.get_vec_normalize_env()
            state = self.model.policy.state_dict(), normaliser and normaliser.obs_rms
            self.taken.append((elapsed, self.num_timesteps, *copy.deepcopy(state)))
        # ARS ignores a callback that returns False, and the Zoo ends a run in good order on this.
        if len(self.taken) == SNAPSHOTS:
            raise KeyboardInterrupt
        return True


def measure(algorithm: str, env_id: str, seconds: float, seed: int, folder: Path) -> None:
    zoo = yaml.safe_load((files("rl_zoo3") / "hyperparams" / f"{algorithm}.yml").read_text("utf-8"))
    # The Zoo's MuJoCo settings are filed under v4.
    settings = zoo.get(env_id) or zoo[env_id.replace("-v5", "-v4")]
    if algorithm == "ars":
        settings["n_envs"] = os.cpu_count()
    config = folder / "config.yml"
    config.write_text(yaml.safe_dump({env_id: settings}), "utf-8")
    manager = ExperimentManager(
        argparse.Namespace(),
        algorithm,
        env_id,
        str(folder),
        config=str(config),
        eval_freq=-1,
        log_interval=-1,
        seed=seed,
        verbose=0,
    )
    snapshots = Snapshots(seconds)
    with contextlib.redirect_stdout(io.StringIO()):
        model, _ = manager.setup_experiment()
        manager.callbacks.append(snapshots)
        manager.learn(model)
    for elapsed, steps, weights, statistics in snapshots.taken:
        env = make_vec_env(env_id, seed=seed + 1)
        if statistics:
            env = VecNormalize(env, training=False, norm_reward=False)
            env.obs_rms = statistics
        model.policy.load_state_dict(weights)
        score, _ = evaluate_policy(model, env, n_eval_episodes=10)
        print(f"{env_id}, {algorithm}: {score:.4g} after {elapsed:.0f} s and {steps:,} steps", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("seconds", type=float, help="twice the time that neatgym took")
    parser.add_argument("--algorithms", nargs="+", default=["ppo", "ars"])
    parser.add_argument("--seed", type=int, default=9000)
    arguments = parser.parse_args()
    for name in arguments.algorithms:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, arguments.env, arguments.seconds, arguments.seed, Path(scratch))
