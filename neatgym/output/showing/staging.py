"""One episode of a policy, played for its pictures."""

import contextlib
import copy
import dataclasses
import io
import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import load_env_creator
from PIL import Image, ImageDraw

from neatgym.core.errors import NeatgymError
from neatgym.networks.fitting import fitted
from neatgym.networks.policy import Policy
from neatgym.rollouts.environments import EnvMaker, find_spec, takes
from neatgym.rollouts.function import ScoreFunction
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.runner import Ground, Runner
from neatgym.rollouts.table import Table

_USUAL_FPS = 30
_LETTER_WIDTH, _LETTER_HEIGHT = 12, 20
_TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")

# pygame, which draws Gymnasium's own envs, greets on stdout, where `--json` prints.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


class Frame(NamedTuple):
    image: Image.Image
    seconds: float
    """How long it is shown."""


@dataclasses.dataclass
class Watched:
    """How much of an episode `play` showed."""

    total_reward: float = 0.0
    """The sum of the rewards in that part."""
    steps: int = 0
    """Its length in steps."""
    seconds: float = 0.0
    """Its length in the environment's own time: steps divided by `render_fps`."""
    ended: bool = False
    """Whether it was the whole episode."""


def steps_of(policy: Policy, runner: Runner, seed: int) -> Iterator[tuple[float, bool]]:
    """Plays, and pauses after the reset and after each step, with its reward and whether it was the last."""
    assert runner.instances is not None
    with runner.instances.current.episode(policy.act, Start(seed), runner.max_steps) as steps:
        yield 0.0, False
        for reward, ended, _ in steps:
            yield reward, ended


class Stage:
    def __init__(self, policy: Policy, runner: Runner) -> None:
        assert runner.instances is not None
        self._runner, self._env = runner, runner.instances.current.bare
        self._fps = float(self._env.metadata.get("render_fps") or _USUAL_FPS)
        self.watched = Watched()
        self.draws_itself = self._env.render_mode == "human"
        self.take(policy)

    def take(self, policy: Policy) -> None:
        """It plays the coming episodes."""
        # A copy, so that the caller's policy keeps its memory.
        self._policy = copy.copy(policy)
        if self._env.has_wrapper_attr("show_network"):
            self._env.get_wrapper_attr("show_network")(_links_in_use(policy))

    def moments(self, seed: int, seconds: float) -> Iterator[None]:
        """Plays, and pauses after the reset and after each step."""
        watched = self.watched
        self._policy.reset()
        for steps, (reward, ended) in enumerate(steps_of(self._policy, self._runner, seed)):
            watched.total_reward += reward
            watched.steps, watched.seconds, watched.ended = steps, steps / self._fps, ended
            yield
            if watched.seconds >= seconds:
                return

    def frames(self, seed: int, seconds: float, most_fps: float) -> Iterator[Frame]:
        """Pictures of one size, at the env's own pace. Steps between them aren't rendered."""
        stride, size = math.ceil(self._fps / most_fps), None
        for _ in self.moments(seed, seconds):
            if self.watched.steps % stride == 0 or self.watched.ended:
                image = _as_image(self._env.render())
                size = size or image.size
                yield Frame(image if image.size == size else image.resize(size), stride / self._fps)


def offscreen() -> contextlib.AbstractContextManager[None]:
    """Gymnasium's envs start pygame even to draw into an array, and it complains of a missing display."""
    return _dummy_drivers("SDL_VIDEODRIVER", "SDL_AUDIODRIVER")


@contextlib.contextmanager
def _dummy_drivers(*variables: str) -> Iterator[None]:
    unset = [name for name in variables if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "dummy"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


@contextlib.contextmanager
def staged(
    policy: Policy,
    ground: Ground,
    keywords: Mapping[str, Any],
    max_steps: int | None,
    own_window: bool = False,
) -> Iterator[Stage]:
    """With `own_window`, an env that gives no pictures but can open a window is accepted too."""
    if isinstance(ground, Table | ScoreFunction):
        raise NeatgymError("this task is a data set or a function, so there is nothing to watch")
    rendering = render_keywords(ground)
    draws_itself = rendering.get("render_mode") == "human"
    if draws_itself and not own_window:
        raise NeatgymError("this environment draws only in a window of its own, so it can't be recorded")
    # An env that starts all of pygame would complain of a missing sound card or display. A window needs the
    # real display in between, but not while the env is made or closed, which may make a second instance.
    quietly = offscreen if rendering and not draws_itself else contextlib.nullcontext
    with contextlib.ExitStack() as closing, contextlib.ExitStack() as playing:
        if not draws_itself:
            closing.enter_context(_dummy_drivers("SDL_AUDIODRIVER"))
        with quietly():
            runner = playing.enter_context(Runner(ground, {**keywords, **rendering}, max_steps))
        playing.callback(closing.enter_context, quietly())
        assert runner.instances is not None
        if runner.instances.current.env.render_mode is None:
            raise NeatgymError(
                "this environment doesn't render: the class or function that makes it must take "
                "render_mode='rgb_array'"
            )
        yield Stage(fitted(policy, runner.observation_space, runner.action_space), runner)


def render_keywords(ground: str | EnvMaker) -> dict[str, str]:
    """The best mode that the env's class declares. A function declares none, and is asked for pixels."""
    creator: Any = ground if callable(ground) else find_spec(ground).entry_point
    try:
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
    except Exception as error:
        raise NeatgymError(f"can't make {ground}: {error}") from error
    if not takes(creator, "render_mode"):
        return {}
    metadata = getattr(creator, "metadata", None)
    declared = metadata.get("render_modes", ()) if isinstance(metadata, dict) else ()
    return {
        "render_mode": next(
            (mode for mode in ("rgb_array", "ansi", "human") if mode in declared), "rgb_array"
        )
    }


def _links_in_use(policy: Policy) -> np.ndarray:
    """Rows of x0, y0, x1, y1 and weight."""
    synapses = policy.phenotypes.synapses[: policy.link_count]
    return np.column_stack([policy.layout.link_ends(policy.genome)[synapses["gene"]], synapses["weight"]])


def _as_image(rendered: Any) -> Image.Image:
    if isinstance(rendered, str | io.StringIO):
        return _typeset(rendered if isinstance(rendered, str) else rendered.getvalue())
    shape = np.shape(rendered)
    if len(shape) < 2 or shape[2:] not in ((), (3,), (4,)) or 0 in shape:
        found = f"an array shaped {shape}" if shape else f"{rendered!r:.80}"
        raise NeatgymError(f"the environment's render() gave {found} in place of a picture")
    # Converting copies, so an env may reuse its buffer.
    return Image.fromarray(np.asarray(rendered, np.uint8)).convert("RGB")


def _typeset(text: str) -> Image.Image:
    """Letter by letter on a grid, as a terminal would, since Pillow's own font isn't monospaced."""
    lines = _TERMINAL_COLOURS.sub("", text).splitlines()
    columns = max(map(len, lines), default=0)
    image = Image.new("RGB", (_LETTER_WIDTH * (columns + 2), _LETTER_HEIGHT * (len(lines) + 1)), "white")
    pen = ImageDraw.Draw(image)
    for row, line in enumerate(lines, 1):
        for column, letter in enumerate(line):
            centre = _LETTER_WIDTH * (column + 1.5), _LETTER_HEIGHT * row
            pen.text(centre, letter, "black", anchor="mm", font_size=16)
    return image
