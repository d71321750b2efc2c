"""Each compiled env's `step` and vector env beside Gymnasium's cart-pole, and training beside the env."""

import collections
import functools
import time
from typing import Any

import gymnasium
import rows

import neatgym

STEPS = 2000
LIKE_GYMNASIUMS = {"cart_mass": 1, "pole_mass": 0.1, "length": 0.5, "observe_position": True}


def _step_seconds(env: Any) -> float:
    """Under random actions. A single env's resets aren't counted."""
    env.action_space.seed(0)
    actions, single = [env.action_space.sample() for _ in range(STEPS)], isinstance(env, gymnasium.Env)
    env.reset(seed=0)
    rounds = []
    for _ in range(5):
        began, resetting = time.perf_counter(), 0.0
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if single and (terminated or truncated):
                resetting += rows.once(env.reset)
        rounds.append(time.perf_counter() - began - resetting)
    return min(rounds) / STEPS


def single_envs() -> None:
    theirs = _step_seconds(gymnasium.make("CartPole-v1"))
    for name in ("CartPole", "DoublePole", "Maze", "MsPacmanSim"):
        ours = _step_seconds(gymnasium.make(f"neatgym/{name}-v0"))
        rows.speed_up(f"neatgym/{name}-v0, step", ours, theirs, "CartPole-v1")


def vector_envs() -> None:
    for count in (1, 100, 10_000):
        ours = _step_seconds(gymnasium.make_vec("neatgym/CartPole-v0", count, **LIKE_GYMNASIUMS))
        theirs = _step_seconds(gymnasium.make_vec("CartPole-v1", count))
        rows.speed_up(f"vector step, {count:,} carts", ours, theirs, "CartPole-v1's own")


def weights() -> None:
    """Steps a second on the fused route. All start from one hidden layer, so their networks are alike."""
    settings = {"workers": 1, "stop_when_solved": False, "population": 100, "structure": {"hidden": [4]}}
    for task, keywords in (("cartpole", {"max_steps": 5000}), ("neatgym/MsPacmanSim-v0", {"per_row": True})):
        train, rates = functools.partial(neatgym.train, task, **settings, **keywords), {}
        for name in ("neat", "gp", "hebb", "cppn"):
            train(weights=name, generations=2)
            runs = [train(weights=name, seed=seed, generations=20) for seed in range(9000, 9003)]
            rates[name] = sum(run.steps for run in runs) / sum(run.seconds for run in runs)
            if name != "neat":
                rows.ratio(f"{name} on {task}", rates[name], rates["neat"], "steps/s", "neat")


def _clocked(call: Any, spent: collections.Counter[str], kind: str = "frames") -> Any:
    def timed(*arguments: Any, **keywords: Any) -> Any:
        began = time.perf_counter()
        result = call(*arguments, **keywords)
        spent[kind] += time.perf_counter() - began
        return result

    return timed


def emulator_share() -> None:
    """How much of half a minute's training on one core passes inside the emulator's own functions."""
    import ale_py

    from neatgym_envs.mario.console import Console

    spent = collections.Counter[str]()
    ale_py.ALEInterface.act = _clocked(ale_py.ALEInterface.act, spent)
    set_up = Console.__init__

    def set_up_clocked(console: Any, *arguments: Any) -> None:
        set_up(console, *arguments)
        console.play_frame = _clocked(console.play_frame, spent)
        for name in ("dump_state", "load_state"):
            setattr(console._stock, name, _clocked(getattr(console._stock, name), spent, "states"))

    Console.__init__ = set_up_clocked
    brief = {"workers": 1, "seed": 9000, "test_episodes": 0, "stop_when_solved": False}
    for task, settings in (("neatgym/MsPacman-v0", {"per_row": True}), ("mario", {"env": {"stage": 2}})):
        neatgym.train(task, generations=2, population=4, max_steps=20, **brief, **settings)
        spent.clear()
        result = neatgym.train(task, minutes=0.5, **brief, **settings)
        frames, states = (spent[kind] / result.seconds for kind in ("frames", "states"))
        print(f"{task}: {frames:.1%} playing frames, and {states:.1%} saving and loading states", flush=True)


if __name__ == "__main__":
    rows.main(__doc__, single_envs, vector_envs, weights, emulator_share)
