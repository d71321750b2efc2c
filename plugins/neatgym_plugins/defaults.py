"""Defaults that fit the problem, from its spaces and from a little random play."""

import itertools
import logging
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

import neatgym

_NEATS_OWN = ("selection", "mutations", "recurrent", "preset")
_ANY_SEARCHS = {"hidden", "bias", "activations", "modules"}
"""The keys of `structure` that don't ask for NEAT."""
_FEW_WEIGHTS, _MANY_WEIGHTS = 20, 300
_IMAGE_INPUTS = 5000
_FEW_HIDDEN, _HIDDEN = 4, 16
_FIRST_LOOK = 40
_SURVEY_STEPS, _SURVEY_EPISODES, _MOST_STEPS = 1500, 10, 500
_SHORTEST_CONTROL = 10
"""In steps. Shorter episodes with smooth rewards are NEAT's."""
_STEPS_AGAINST_LUCK = 200
_STALLED = 60
_STEADYING = {"cooling": 60}
_GAIT_POPULATION, _GAIT_GROWTH = 32, 1_000_000


@neatgym.hookimpl(trylast=True)
def neatgym_defaults(survey: neatgym.Survey) -> dict[str, Any] | None:
    """NEAT stays, but for smooth rewards, large networks and games of chance, which go to `es`."""
    chosen, interface = survey.chosen, survey.interface
    _hint_at_images(interface)
    named = next((seam for seam in ("search", "weights") if seam in chosen), None)
    if named and chosen[named].get("name") != "es":
        return None
    if not named and (survey.compiled or chosen.get("deterministic") or _asks_for_neat(chosen)):
        return None
    tabular = not any(isinstance(space, Box) for space, _ in interface.parts())
    large = interface.inputs * interface.outputs > _MANY_WEIGHTS
    if not (named or tabular or large or _is_smooth(_gathered(survey.episodes(_FIRST_LOOK), _FIRST_LOOK, 1))):
        return {} if "fitness" in chosen else {"fitness": "guided"}
    settings, options, guidance = _for_es(
        survey, _gathered(survey.episodes(_MOST_STEPS), _SURVEY_STEPS, _SURVEY_EPISODES)
    )
    if chosen.get("deterministic"):
        del settings["episodes"], settings["validation_episodes"]
    options["follow_inputs"] = chosen.get("input_scale") is None
    settings[named or "search"] = {"name": "es", **options}
    return settings if "fitness" in chosen else settings | {"fitness": {"name": "guided", **guidance}}


def _asks_for_neat(chosen: Mapping[str, Any]) -> bool:
    return (
        any(chosen.get(name) for name in _NEATS_OWN) or not chosen.get("structure", {}).keys() <= _ANY_SEARCHS
    )


def _hint_at_images(interface: neatgym.Interface) -> None:
    if len(interface.input_shape) > 1 and interface.inputs > _IMAGE_INPUTS:
        logging.getLogger("neatgym").warning(
            "The observation is an image of %s numbers, and evolution does far better on a few hundred. "
            "For Atari, add --set env.obs_type=ram; for other envs, pass a wrapper that gives features or a "
            "smaller image.",
            f"{interface.inputs:,}",
        )


def _gathered(episodes: Iterator[neatgym.Glimpse], steps: int, count: int) -> list[neatgym.Glimpse]:
    """At least so many steps, and so many episodes unless those take twice the steps."""
    glimpses, played = [], 0
    for glimpse in episodes:
        glimpses.append(glimpse)
        played += len(glimpse.rewards)
        if played >= steps * (1 if len(glimpses) >= count else 2):
            break
    return glimpses


def _ongoing_rewards(glimpses: list[neatgym.Glimpse]) -> np.ndarray:
    """Without those for ending."""
    return np.concatenate([[], *(one.rewards[: len(one.rewards) - one.ended] for one in glimpses)])


def _is_smooth(glimpses: list[neatgym.Glimpse]) -> bool:
    """Whether most steps have a reward of their own, as in physical control."""
    rewards = _ongoing_rewards(glimpses)
    return len(rewards) >= _SHORTEST_CONTROL * len(glimpses) and len(np.unique(rewards)) > max(
        10, len(rewards) / 2
    )


def _for_es(survey: neatgym.Survey, glimpses: list[neatgym.Glimpse]) -> tuple[dict[str, Any], ...]:
    """The run's settings, the search's options, and the fitness's."""
    continuous, gait = isinstance(survey.interface.action_space, Box), _is_gait(survey, glimpses)
    if gait and _is_small_and_steady(survey, glimpses):
        # Its few weights are found in few episodes, and short ones would favour a quick start over a pace.
        settings = _network(survey, [_FEW_HIDDEN]) | {
            "population": 8,
            "episodes": 1,
            "validation_episodes": 3,
        }
        return settings, {"bias_spread": 0.1}, {}
    if gait:
        # A linear one is steady soonest. Any stretch of an episode shows it, so they can stay short for long.
        settings, guidance = _network(survey, [], _GAIT_POPULATION), _control_guidance(survey, glimpses)
        forgiving = bool(guidance.get("patience")) and not survey.chosen.get("deterministic")
        guidance |= {"growth": _GAIT_GROWTH, "forgiving": forgiving}
        return settings | {"episodes": 1, "validation_episodes": 10}, {**_STEADYING}, guidance
    settings = _network(survey, [_HIDDEN] * continuous)
    # Only the outputs' order decides a choice, so without decay the samples would come to act all alike.
    options: dict[str, Any] = {} if continuous else {"bias_spread": 0.3, "decay": 0.03}
    if _is_smooth(glimpses):
        settings |= {"episodes": 2 if _starts_vary(glimpses) else 1, "validation_episodes": 10}
        guidance = _control_guidance(survey, glimpses)
        return settings, options | _STEADYING if "survival_bonus" in guidance else options, guidance
    length = np.mean([len(one.rewards) for one in glimpses] or [_STEPS_AGAINST_LUCK])
    if length > _STEPS_AGAINST_LUCK / 4:
        settings |= {"episodes": 1, "validation_episodes": 8}
        return settings, options, _scoring_guidance(survey, glimpses)
    episodes = math.ceil(_STEPS_AGAINST_LUCK / length)
    settings |= {"episodes": episodes, "validation_episodes": 20 * episodes}
    return settings, options | {"step": 0.45, "decay": 0.01}, {}


def _network(survey: neatgym.Survey, hidden: list[int], least: int = 16) -> dict[str, Any]:
    """With a population of about the root of its weights, and more for continuous actions."""
    hidden = survey.chosen.get("structure", {}).get("hidden", hidden)
    sizes = [survey.interface.inputs, *hidden, survey.interface.outputs]
    weights = sum((before + 1) * after for before, after in itertools.pairwise(sizes))
    weights += bool(hidden) * sizes[0] * sizes[-1]
    weights *= 1 + isinstance(survey.interface.action_space, Box)
    population = min(max(2 * round(math.sqrt(weights) / 2), least), 64)
    return {"structure": {"hidden": hidden}, "population": population}


def _is_gait(survey: neatgym.Survey, glimpses: list[neatgym.Glimpse]) -> bool:
    """Joints that start much alike, and that even random play sometimes keeps going for long."""
    return (
        isinstance(survey.interface.action_space, Box)
        and _is_smooth(glimpses)
        and any(len(one.rewards) == _MOST_STEPS for one in glimpses)
        and not _starts_vary(glimpses)
    )


def _is_small_and_steady(survey: neatgym.Survey, glimpses: list[neatgym.Glimpse]) -> bool:
    few = survey.interface.inputs * survey.interface.outputs <= _FEW_WEIGHTS
    return few and all(len(one.rewards) == _MOST_STEPS for one in glimpses)


def _starts_vary(glimpses: list[neatgym.Glimpse]) -> bool:
    """Whether episodes start about as far apart as they go on to get."""
    first = np.array([one.observations[0] for one in glimpses]).std(axis=0)
    return bool(np.mean(first > 0.3 * np.vstack([one.observations for one in glimpses]).std(axis=0)) > 0.5)


def _control_guidance(survey: neatgym.Survey, glimpses: list[neatgym.Glimpse]) -> dict[str, Any]:
    """Both a bonus for staying up and a penalty for falling make standing still a trap."""
    rewards, endings = _ongoing_rewards(glimpses), [one.rewards[-1] for one in glimpses if one.ended]
    typical, falls = np.median(np.abs(rewards)), len(endings) >= 0.3 * len(glimpses)
    if falls and isinstance(survey.interface.action_space, Box):
        idle = [one.rewards[0] for one in itertools.islice(survey.episodes(1, idle=True), 5)]
        bonus = float(np.median(idle or [0]))
        # Where no step pays more than idling does, staying up is the task itself.
        if bonus > 0.5 * typical and rewards.max() > 1.1 * bonus:
            return {"survival_bonus": float(f"{bonus:.2g}")}
    penalised = falls and np.median(endings) < -20 * typical
    return {
        "first_steps": math.ceil(min(survey.max_steps, 2000) / 5),
        "patience": _STALLED if penalised else None,
    }


def _scoring_guidance(survey: neatgym.Survey, glimpses: list[neatgym.Glimpse]) -> dict[str, Any]:
    """Where points come now and then, a player who has long scored none is stuck, maybe for good."""
    rewards = _ongoing_rewards(glimpses)
    if survey.max_steps < 10 * _MOST_STEPS or not (rewards > 0).any():
        return {}
    droughts = [np.diff([-1, *np.flatnonzero(one.rewards > 0), len(one.rewards)]).max() for one in glimpses]
    return {"patience": max(_STALLED, 2 * int(max(droughts)))}
