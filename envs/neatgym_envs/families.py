"""The well-known families of environments, whose ids are registered by importing their package."""

import dataclasses
import importlib
import re

from gymnasium.envs.registration import EnvSpec

_PACKAGES = {r"ALE/.*|\w+NoFrameskip-v4": "ale_py", r"(MiniGrid|BabyAI)-.*": "minigrid"}


def register_family(env_id: str) -> None:
    """Raises `ImportError`, with the line that installs it, if the id's package is missing."""
    for pattern, package in _PACKAGES.items():
        if re.fullmatch(pattern, env_id):
            try:
                importlib.import_module(package)
            except ModuleNotFoundError as error:
                raise ImportError(
                    f"{env_id} needs a package that is missing. Run: pip install {package}"
                ) from error


def quickest(spec: EnvSpec) -> EnvSpec:
    """A spec that plays the same episodes, as fast as we know how."""
    if spec.entry_point == "ale_py.env:AtariEnv":
        return dataclasses.replace(spec, entry_point="neatgym_envs.atari:QuickAtari")
    return spec
