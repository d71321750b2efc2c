"""`play`: watching a policy in a window, or recording it."""

import collections
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from neatgym.core.errors import NeatgymError
from neatgym.core.files import replacing
from neatgym.networks.policy import as_policy
from neatgym.output.showing import video
from neatgym.output.showing.staging import Watched, offscreen, staged
from neatgym.rollouts.environments import EnvMaker
from neatgym.runs.matches import Match, PolicyLike

RECORDED_SECONDS = 30.0
_WINDOW_FPS = 60
# Each writer, and the most frames a second that it is given.
_FORMATS = {".gif": (video.write_gif, 30), ".mp4": (video.write_mp4, 60)}


def play(
    policy: PolicyLike,
    record: str | os.PathLike[str] | None = None,
    *,
    seconds: float | None = None,
    seed: int = 0,
    task: str | EnvMaker | None = None,
    env: Mapping[str, Any] | None = None,
    plugins: Iterable[object] = (),
) -> Watched:
    """Play one episode in a window, or into the .gif or .mp4 file `record`, and return a `Watched`.

    `seconds` count in the environment's own time. Without them a window shows the whole episode, and a
    recording its first 30 seconds. The other keywords are those of `evaluate`.
    """
    if seconds is not None and not seconds > 0:
        raise NeatgymError(f"seconds must be above 0, not {seconds}")
    if record is not None and Path(record).suffix.lower() not in _FORMATS:
        raise NeatgymError(f"can't record to {record}: its suffix must be {' or '.join(_FORMATS)}")
    policy = as_policy(policy, plugins)
    match = Match(seed=seed, task=task, env=env or {}, plugins=plugins)
    ground, keywords = match.ground(policy)
    with staged(policy, ground, keywords, match.max_steps(policy), own_window=record is None) as stage:
        if record is not None:
            write, most_fps = _FORMATS[Path(record).suffix.lower()]
            with offscreen(), replacing(Path(record)) as file:
                write(stage.frames(seed, seconds or RECORDED_SECONDS, most_fps), file)
        elif stage.draws_itself:
            collections.deque(stage.moments(seed, seconds or math.inf), maxlen=0)
        else:
            from neatgym.output.showing import window

            title = f"neatgym: {ground}" if isinstance(ground, str) else "neatgym"
            window.show(stage.frames(seed, seconds or math.inf, _WINDOW_FPS), title)
    return stage.watched
