"""The one episode loop in Python, which holds an env to Gymnasium's interface."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.networks.acting import decode_rows
from neatgym.networks.actor import Act
from neatgym.networks.interface import Interface
from neatgym.rollouts.jobs import Start

Step = tuple[float, bool, Mapping[str, Any]]
"""The reward, whether the episode has ended, and the info."""
_PORTING = (
    "An env for the old Gym API needs porting: see https://gymnasium.farama.org/introduction/migration_guide/"
)
_NUMBERS = (float, int, np.generic)


def reset(env: gymnasium.Env, start: Start) -> tuple[Any, Mapping[str, Any]]:
    try:
        result = env.reset(seed=start.seed, options=start.options)
    except TypeError as error:
        if not re.search("unexpected keyword argument '(seed|options)'", str(error)):
            raise
        raise NeatgymError(
            f"reset must take the keywords seed and options, and return (observation, info), but {error}. "
            f"{_PORTING}"
        ) from None
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise NeatgymError(
            f"reset must return (observation, info), with a dict as info, not {result!r:.120}. {_PORTING}"
        )
    return result[0], result[1]


def steps(
    step: Callable[[Any], Any], act: Act, observation: Any, info: Mapping[str, Any], most: int
) -> Iterator[Step]:
    """Play on from `observation`, for at most `most` steps."""
    for left in range(most - 1, -1, -1):
        result = step(act(observation, info))
        try:
            observation, reward, terminated, truncated, info = result
            reward = float(reward) if isinstance(reward, _NUMBERS) else one_number(reward)
        except TypeError, ValueError:
            raise _bad_step(result) from None
        if terminated or truncated or not left:
            if not isinstance(info, Mapping):
                raise _bad_step(result)
            yield reward, True, info
            return
        yield reward, False, info


def one_number(reward: Any) -> float:
    return float(np.asarray(reward).item())


def _bad_step(result: object) -> NeatgymError:
    count = len(result) if isinstance(result, tuple | list) else 1
    hint = f". {_PORTING}" if count == 4 else ""
    return NeatgymError(
        "step must return five values, (observation, reward, terminated, truncated, info), "
        f"with one number as the reward and a dict as info, but it gave {count}: {result!r:.160}{hint}"
    )


class RandomActor:
    """Acts as a network would whose outputs are random within ±`reach`. `buffers` holds the step."""

    def __init__(self, interface: Interface, rng: np.random.Generator, reach: float = 1.0) -> None:
        self._reach = reach
        self._interface, self._rng, self.buffers = interface, rng, interface.buffers()
        self._observe, self._action = (
            interface.observer(self.buffers.observation),
            interface.reader(self.buffers.action),
        )

    def act(self, observation: Any, info: Mapping[str, Any] | None) -> Any:
        interface, (_, mask, action) = self._interface, self.buffers
        self._observe(observation)
        interface.read_mask(info, mask)
        outputs = self._rng.uniform(-self._reach, self._reach, interface.rows * interface.outputs)
        decode_rows(interface.heads, outputs[None], mask, action[None])
        return self._action()
