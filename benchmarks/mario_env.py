"""Frames a second of neatgym/Mario-v0, as a share of the bare emulator's from the same states.

Run: python benchmarks/mario_env.py [--rounds N]
"""

import argparse
import statistics
import time

import gymnasium

from neatgym_envs.mario import BlindPlayer
from neatgym_envs.mario.keywords import DEFAULT_FRAME_SKIP

STAGES = [(1, 1), (2, 2), (5, 4)]


def time_episode(env: gymnasium.Env) -> tuple[int, float, float]:
    """Play the blind player's episode; give its frames, and CPU seconds in the env and in the bare emulator.

    Each step is played both ways from one state, so a change in the machine's speed hits both alike.
    """
    snapshot, restore = env.get_wrapper_attr("snapshot"), env.get_wrapper_attr("restore")
    play_frame = env.unwrapped._frame_advance  # type: ignore[attr-defined]
    action = BlindPlayer().act(*env.reset())
    buttons = env.get_wrapper_attr("canonical_action")(action)
    frames, env_seconds, bare_seconds, over = 0, 0.0, 0.0, False
    while not over:
        before = snapshot()
        restore(before)  # so that both ways start with the same caches
        start = time.process_time()
        for _ in range(DEFAULT_FRAME_SKIP):
            play_frame(buttons)
        bare_seconds += time.process_time() - start
        restore(before)
        start = time.process_time()
        _, _, terminated, truncated, _ = env.step(action)
        env_seconds += time.process_time() - start
        frames += DEFAULT_FRAME_SKIP
        over = terminated or truncated
    return frames, env_seconds, bare_seconds


def speed(rounds: int) -> None:
    print("stage  bare frames/s  env frames/s  share")
    for world, stage in STAGES:
        with gymnasium.make("neatgym/Mario-v0", world=world, stage=stage) as env:
            episodes = [time_episode(env) for _ in range(rounds)]
        bare_rate = statistics.median(frames / bare for frames, _, bare in episodes)
        env_rate = statistics.median(frames / wrapped for frames, wrapped, _ in episodes)
        share = statistics.median(bare / wrapped for _, wrapped, bare in episodes)
        print(f"{world}-{stage}    {bare_rate:13.0f}  {env_rate:12.0f}  {share:5.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    speed(parser.parse_args().rounds)
