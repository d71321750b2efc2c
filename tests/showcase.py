"""Envs and helpers for the tests of play, report, export and cluster. Dask workers import this module too."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

import neatgym

CARTPOLE = "neatgym/CartPole-v0"
HOSTILE = "\"'''\"\"\"\\\n]]>--></title></svg><script>document.title='hacked'</script>&lt;{{7*7}}\x00"
_BRIEF = {
    "population": 12,
    "generations": 3,
    "seed": 0,
    "validation_episodes": 2,
    "test_episodes": 2,
    "stop_when_solved": False,
}


def train(task=CARTPOLE, **settings):
    return neatgym.train(task, **_BRIEF | settings)


def command(*arguments, **variables):
    """Runs neatgym with no display, unless `variables` give it one."""
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "SDL_AUDIODRIVER", "XDG_RUNTIME_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in unset} | variables
    line = [sys.executable, "-m", "neatgym", *map(str, arguments)]
    return subprocess.run(line, env=environment, capture_output=True, text=True, timeout=300)


class Walk(gymnasium.Env):
    """Takes `steps` steps whatever the policy does. A red column marks the step, in a reused buffer."""

    def __init__(self, render_mode=None, steps=20, fps=10, size=(15, 33)):
        self.observation_space, self.action_space = Box(-1, 1, (2,)), Discrete(3)
        self.metadata = self.metadata | {"render_fps": fps}
        self.render_mode, self.steps, self.size = render_mode, steps, size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.taken, self.screen = 0, np.zeros((*self.size, 3), np.uint8) if self.render_mode else None
        return self.observe(), {}

    def observe(self):
        self.seen = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self.seen

    def step(self, action):
        self.taken += 1
        reward = float(self.seen[0]) * (action - 1)
        return self.observe(), reward, self.taken >= self.steps, False, {}

    def render(self):
        self.screen[:] = 0, 0, 255
        self.screen[:, self.taken % self.size[1]] = 255, 0, 0
        return self.screen


class Trap(Walk):
    """While `fuse` exists, the first process to reach a step removes it and dies."""

    def __init__(self, fuse):
        super().__init__()
        self.fuse = Path(fuse)

    def step(self, action):
        if self.taken == 5:
            try:
                self.fuse.unlink()
            except FileNotFoundError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        return super().step(action)


class Tell(Walk):
    """Leaves a file in `folder` for each process that steps it."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def step(self, action):
        (self.folder / str(os.getpid())).touch()
        return super().step(action)
