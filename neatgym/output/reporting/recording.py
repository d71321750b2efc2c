"""The short recording in a report. Whatever goes wrong with it, the page is still written."""

import base64
import contextlib
import io
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from neatgym.core.errors import NeatgymError
from neatgym.networks.policy import Policy
from neatgym.output.reporting.modules import module_chart
from neatgym.output.showing.staging import Frame, Watched, offscreen, staged
from neatgym.output.showing.video import write_gif
from neatgym.rollouts.function import ScoreFunction
from neatgym.rollouts.runner import Ground, Runner
from neatgym.rollouts.table import Table
from neatgym.runs.matches import Match

SEED = 0
_SECONDS, _MOST_FPS = 6.0, 10
_LONGEST_SIDE = 640
_MOST_WORKING_SECONDS = 0.8
"""A slow env gives a shorter recording."""


class Recording(NamedTuple):
    gif_base64: str = ""
    watched: Watched | None = None
    failure: str = ""
    module_chart: str = ""


def record(policy: Policy, task: Ground | None, plugins: Iterable[object]) -> Recording:
    origin, gif, chart = policy.origin, io.BytesIO(), ""
    try:
        ground, keywords = (
            (task, {})
            if isinstance(task, Table | ScoreFunction)
            else Match(task=task, plugins=plugins).ground(policy)
        )
        # Nobody asked for this rendering, so its warnings and prints mustn't get among a run's results.
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(sys.stderr), offscreen():
            if policy.module_count > 1 and not isinstance(ground, Table | ScoreFunction):
                with Runner(ground, keywords, origin.max_steps) as runner:
                    policy.interface.check_fit(runner.observation_space, runner.action_space)
                    chart = module_chart(policy, runner, SEED)
            with staged(policy, ground, keywords, origin.max_steps) as stage:
                write_gif(_within_budget(stage.frames(SEED, _SECONDS, _MOST_FPS)), gif)
    except NeatgymError as error:
        return Recording(failure=str(error), module_chart=chart)
    except (Exception, SystemExit) as error:
        return Recording(
            failure=f"the environment raised {type(error).__name__}: {error}", module_chart=chart
        )
    return Recording(base64.b64encode(gif.getvalue()).decode(), stage.watched, module_chart=chart)


def _within_budget(frames: Iterator[Frame]) -> Iterator[Frame]:
    deadline = None
    for number, (image, seconds) in enumerate(frames):
        yield Frame(image.reduce(max(1, max(image.size) // _LONGEST_SIDE)), seconds)
        # The first frame and the first step pay for imports and compilation, so the clock starts after them.
        if number == 1:
            deadline = time.monotonic() + _MOST_WORKING_SECONDS
        if deadline is not None and time.monotonic() > deadline:
            return
