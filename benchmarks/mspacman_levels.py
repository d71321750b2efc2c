"""A Ms. Pac-Man policy level by level, in the model and on the real game: its points, pace and deaths."""

import argparse
from collections import Counter, deque
from typing import Any

import numpy as np
import rows

import neatgym
from neatgym_envs.mspacman import features, make_mspacman
from neatgym_envs.mspacman.rules import LATE_LEVEL
from neatgym_envs.mspacman.sim import MsPacmanSim

STAGES = {"0–3": range(4), "4–6": range(4, LATE_LEVEL), "7–12": range(LATE_LEVEL, 13), "13 on": range(13, 99)}
MEASURES = "frames", "deaths", "ghost_score", "fruit_score"
# A death is traced back over so many decisions.
HINDSIGHT = 6
CAUSES = "shut in", "passed up a way out", "caught on a way out"


def cause_of_death(decisions: deque[tuple[np.ndarray, int]]) -> str:
    """A way out is a direction along which she leads every ghost for ten cells."""
    for observation, action in reversed(decisions):
        if (ways_out := observation[:, features.FAR_LEAD] > 0).any():
            return CAUSES[2] if ways_out[action] else CAUSES[1]
    return CAUSES[0]


def play(env: Any, policy: neatgym.Policy, seed: int) -> Counter[Any]:
    """One game's score, deaths by cause, and each measure by level."""
    (observation, info), ended = env.reset(seed=seed), False
    width = policy.interface.inputs
    tally: Counter[Any] = Counter()
    decisions: deque[tuple[np.ndarray, int]] = deque(maxlen=HINDSIGHT)
    policy.reset()
    while not ended:
        before, frames = info, _frames(env)
        decisions.append((observation, policy.act(observation[:, :width].copy(), info)))
        observation, _, terminated, truncated, info = env.step(decisions[-1][1])
        ended, level = terminated or truncated, int(before["level"])
        tally["frames", level] += _frames(env) - frames
        for name in ("level", "ghost_score", "fruit_score"):
            tally[name, level] += info[name] - before[name]
        if info["lives"] < before["lives"]:
            tally.update([("deaths", level), cause_of_death(decisions)])
    tally["score"] = info["score"]
    return tally


def _frames(env: Any) -> float:
    return env.game["frames"] if isinstance(env, MsPacmanSim) else env.unwrapped.ale.getEpisodeFrameNumber()


def report(played: dict[str, list[Counter[Any]]]) -> None:
    for name, games in played.items():
        scores, total = [game["score"] for game in games], sum(games, Counter())
        causes = ", ".join(f"{total[cause]} {cause}" for cause in CAUSES)
        print(
            f"{name}, {len(games)} games: {rows.interval(scores)}, best {max(scores):,.0f}; deaths: {causes}"
        )
    print(f"\n| levels | game | cleared | {' | '.join(MEASURES)} |\n|---|---|{'--:|' * (1 + len(MEASURES))}")
    for stage, levels in STAGES.items():
        for name, games in played.items():
            cleared, *sums = (
                sum(game[measure, level] for game in games for level in levels)
                for measure in ("level", *MEASURES)
            )
            if cleared:
                cells = (f"{each / cleared:,.{2 if each < 10 * cleared else 0}f}" for each in sums)
                print(f"| {stage} | {name} | {cleared:,.0f} | {' | '.join(cells)} |")
    print("\nEach measure is for a level cleared.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run's folder or a policy file, on any of the features")
    parser.add_argument("--games", type=int, default=100, help="in each of the two (default: 100)")
    options = parser.parse_args()
    if options.games < 2:
        parser.error("--games must be at least 2, for an interval")
    champion = neatgym.load_policy(options.run)
    envs = {"model": MsPacmanSim("deep"), "real": make_mspacman("deep")}
    report({name: [play(env, champion, seed) for seed in range(options.games)] for name, env in envs.items()})
