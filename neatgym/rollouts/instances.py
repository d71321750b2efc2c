"""Making, renewing and closing an env's instances, and finding out how far one can be trusted."""

import contextlib
import enum
import functools
import hashlib
import itertools
import math
import random
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from neatgym.core import clock
from neatgym.core.errors import NeatgymError
from neatgym.networks.interface import Interface
from neatgym.rollouts.environments import Maker
from neatgym.rollouts.episodes import RandomActor
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.wrappers import Instance

PROBE_STEPS, BRIEF_PROBE_STEPS = 500, 16
_PROBE_SEED = 2**31 - 1
"""Above the seeds of every purpose in a run."""
_Replay = list[bytes]


class _Late(Exception):
    pass


class _Supply(enum.Enum):
    MANY = enum.auto()
    ONE_AT_A_TIME = enum.auto()
    BORROWED = enum.auto()
    """The user's function always returns the same instance, which is theirs to close."""


class Traits(NamedTuple):
    """What examining an env has shown."""

    remembers: bool = False
    """Whether a used instance plays otherwise than a new one, so that each episode needs its own."""
    replay: tuple[Interface, int | None, int, _Replay] | None = None
    """The terms of an episode of random play, and how it goes on a new instance, if that is always alike."""


class Instances:
    """One is in use at a time, so envs that share a simulator or global chance can't disturb each other."""

    def __init__(self, maker: Maker, traits: Traits | None = None) -> None:
        self.maker, self.traits = maker, traits or Traits()
        self._current: Instance | None = None
        self._played = self._searched = False

    @property
    def current(self) -> Instance:
        if self._current is None:
            self._current, self._played, self._searched = self.another(), False, False
        return self._current

    def another(self) -> Instance:
        """One more, which the caller closes."""
        return Instance(self.maker.make(), self.maker.registered)

    def for_episode(self, fresh: bool) -> Instance:
        """With `fresh`, one that has played no episode without it."""
        if (self.traits.remembers and self._played) or (fresh and self._searched):
            self._renew()
        instance = self.current
        self._played, self._searched = True, self._searched or not fresh
        return instance

    def close(self) -> None:
        if self._current is not None and (self.maker.makes_anew or self._supply is not _Supply.BORROWED):
            self._discard()

    def examine(self, interface: Interface, max_steps: int | None, steps: int, deadline: float) -> None:
        """Set `traits`, by a few episodes of random play, of which only the first `steps` are played."""
        many = self._supply is _Supply.MANY
        replay = functools.partial(self._replay, interface, max_steps, steps)
        try:
            first = replay(deadline)
            replay(deadline, _PROBE_SEED - 1)
            if replay(deadline) == first:
                self.traits = Traits(False, (interface, max_steps, steps, first))
                return
            self._replace()
            # Where new instances differ as well, the cause is unseeded chance, which renewing can't mend.
            if replay(deadline) == first:
                self.traits = Traits(True, (interface, max_steps, steps, first))
        except _Late:
            self.traits = Traits(many)

    def assume_the_worst(self) -> None:
        """In place of `examine`, where there are so few episodes that new instances cost less."""
        self.traits = Traits(self._supply is _Supply.MANY)

    @property
    def borrowed(self) -> bool:
        return self._supply is _Supply.BORROWED

    @property
    def may_be_copied(self) -> bool:
        """Whether more instances, in other processes, can be made without asking."""
        return self._supply is _Supply.MANY and self.current.env.render_mode != "human"

    def check_same(self) -> None:
        """In a worker. It imports modules anew, and so misses whatever a script has changed in them."""
        if not self._replays_as_new():
            raise NeatgymError(
                "the environment plays otherwise in a worker process, which imports its module anew: "
                "pass what your script changes in that module as keywords in env, or set workers=1"
            )

    def _replays_as_new(self) -> bool:
        if self.traits.replay is None:
            return True
        interface, max_steps, steps, moments = self.traits.replay
        return self._replay(interface, max_steps, steps) == moments

    def independent(self, interface: Interface) -> bool:
        """Whether several instances can play at once, each as it would alone."""
        if self._supply is not _Supply.MANY:
            return False
        before = _global_chance()
        with contextlib.ExitStack() as stack:

            def moments(seed: int) -> Iterator[bytes]:
                instance = self.another()
                stack.callback(instance.env.close)
                return stack.enter_context(
                    contextlib.closing(_moments(instance, interface, BRIEF_PROBE_STEPS, seed))
                )

            alone = list(moments(_PROBE_SEED))
            pairs = itertools.zip_longest(moments(_PROBE_SEED), moments(_PROBE_SEED - 1))
            same = [one for one, _ in pairs if one is not None] == alone
        # Closing those may have ended a simulator that all share.
        self._discard()
        return same and _global_chance() == before

    @functools.cached_property
    def _supply(self) -> _Supply:
        first = self.current
        try:
            second = self.another()
        except Exception:
            return _Supply.ONE_AT_A_TIME
        if second.env.unwrapped is first.env.unwrapped:
            return _Supply.BORROWED
        second.env.close()
        self._discard()
        return _Supply.MANY

    def _renew(self) -> None:
        """An only instance may not come back once closed, so it stays while it replays like a new one."""
        if self._supply is _Supply.MANY:
            self._discard()
        elif self.traits.remembers or not self._replays_as_new():
            self._replace()
        self._searched = False

    def _replace(self) -> None:
        problem = "the environment plays the same seed and actions differently once it has been used, and"
        if self.borrowed:
            raise NeatgymError(
                f"{problem} the task's function always returns the same instance: "
                "let it make a new one, or let reset(seed=...) decide the episode"
            )
        self._discard()
        try:
            self.current  # noqa: B018
        except Exception as error:
            raise NeatgymError(f"{problem} no new instance can be made ({error!r})") from error

    def _discard(self) -> None:
        instance, self._current = self._current, None
        if instance is not None:
            instance.env.close()

    def _replay(
        self,
        interface: Interface,
        max_steps: int | None,
        steps: int,
        deadline: float = math.inf,
        seed: int = _PROBE_SEED,
    ) -> _Replay:
        instance, replay = self.current, _Replay()
        self._played = self._searched = True
        with contextlib.closing(_moments(instance, interface, max_steps, seed)) as moments:
            for moment in itertools.islice(moments, steps):
                replay.append(moment)
                if clock.now() > deadline:
                    raise _Late
        return replay


def _moments(instance: Instance, interface: Interface, max_steps: int | None, seed: int) -> Generator[bytes]:
    """A digest of each step of an episode of random play."""
    actor = RandomActor(interface, np.random.default_rng(seed))
    with instance.episode(actor.act, Start(seed), max_steps) as steps:
        for reward, _, _ in steps:
            yield hashlib.blake2b(actor.buffers.observation.tobytes() + reward.hex().encode()).digest()


def _global_chance() -> object:
    _, words, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(words).tobytes(), rest
