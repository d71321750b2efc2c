"""From what the user, the task and the strategies ask for to one complete set of settings."""

import secrets
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from neatgym.errors import NeatgymError
from neatgym.registry import SEAMS, Registry, as_strategy
from neatgym.settings import EvolutionSettings, validated
from neatgym.storage.files import read_text
from neatgym.storage.formats import check_format, stamp
from neatgym.strategies import Strategy

MAX_CONFIG_BYTES = 50_000_000
UNSET = "None"
"""TOML has no null, and a setting that is left out would fall back to the task's default."""
S = TypeVar("S", bound=EvolutionSettings)


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = tomllib.loads(read_text(path, MAX_CONFIG_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise NeatgymError(f"{path} is not valid TOML: {error}") from None
    if not config:
        raise NeatgymError(f"{path} is empty: it holds no settings")
    # A config written by hand needs no stamp.
    check_format(stamp("config") | config, "config", path)
    return swapped({key: value for key, value in config.items() if key not in stamp("config")}, UNSET, None)


def swapped(table: Mapping[str, Any], old: object, new: object) -> dict[str, Any]:
    """`table` with `new` in place of each value `old`, at any depth."""
    return {
        key: swapped(value, old, new) if isinstance(value, dict) else new if value == old else value
        for key, value in table.items()
    }


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. One that names another strategy drops the options of the one before."""
    result: dict[str, Any] = {}
    for layer in layers:
        # A time limit asks for that much time, not for the generations of a layer below.
        if layer.get("minutes") is not None and "generations" not in layer:
            result["generations"] = None
        for key, value in layer.items():
            below = result.get(key)
            if key in SEAMS:
                value = as_options(value)
                if below and value.get("name", below.get("name")) != below.get("name"):
                    below = None
            both_tables = isinstance(below, Mapping) and isinstance(value, Mapping)
            result[key] = {**below, **value} if both_tables else value  # type: ignore[dict-item]
    return result


def as_options(strategy: object) -> dict[str, Any]:
    if isinstance(strategy, Strategy):
        return {"name": type(strategy), **strategy.model_dump(mode="json")}
    return dict(strategy) if isinstance(strategy, Mapping) else {"name": strategy}


def resolve(model: type[S], registry: Registry, *layers: Mapping[str, Any]) -> tuple[S, dict[str, Any]]:
    """The settings with every default filled in, and a new strategy for each seam."""
    seams = {seam: model.model_fields[seam].default for seam in SEAMS if seam in model.model_fields}
    asked = merged(seams, *layers)
    classes = {seam: strategy_class(registry, seam, asked[seam]["name"]) for seam in seams}
    # A weights strategy's wishes, which are often needs, go before a fitness's.
    suited = merged(*(strategy.defaults for strategy in reversed(classes.values())))
    values = merged(
        seams, {key: value for key, value in suited.items() if key in model.model_fields}, *layers
    )
    if values.get("seed") is None:
        values["seed"] = secrets.randbelow(2**31)
    strategies = {}
    for seam in seams:
        options = dict(values[seam])
        name = options.pop("name")
        strategies[seam] = validated(strategy_class(registry, seam, name), options, f"{seam}.")
        values[seam] = {"name": name_of(registry, seam, name), **strategies[seam].model_dump(mode="json")}
    return validated(model, values), strategies


def strategy_class(registry: Registry, seam: str, name: object) -> type[Strategy]:
    return registry.find(seam, name) if isinstance(name, str) else as_strategy(seam, name)


def name_of(registry: Registry, seam: str, strategy: object) -> str:
    """A Python object is never saved under a registered name, which would stand in for it on `resume`."""
    if isinstance(strategy, str):
        return strategy
    name = getattr(strategy, "__name__", type(strategy).__name__)
    return name if registry.entries[seam].get(name, strategy) is strategy else f"<{name}>"
