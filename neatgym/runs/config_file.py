"""Settings as TOML, and as they come out of any stored file."""

import logging
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neatgym.core.errors import MIGRATION, NeatgymError
from neatgym.core.files import read_text
from neatgym.core.formats import check_format, stamp, survives_json
from neatgym.core.settings import EvolutionSettings
from neatgym.evaluation.strategy import Strategy

MAX_CONFIG_BYTES = 50_000_000
_UNSET = "None"
"""TOML has no null, and a setting that is left out would fall back to the task's default."""


class Stored(dict[str, Any]):
    """A layer from a file, which may hold options that have since become constants."""

    def drop_constants(self, classes: Mapping[str, type[Strategy]], names: Mapping[str, Any]) -> None:
        for seam, kind in classes.items():
            if (
                isinstance(options := self.get(seam), dict)
                and options.get("name", names[seam]) == names[seam]
            ):
                for key, constant in kind.constants().items():
                    if (stored := options.pop(key, constant)) != constant:
                        logging.getLogger("neatgym").warning(
                            "%s.%s is no longer a setting, so this run uses %s in place of the stored %r.",
                            *(seam, key, constant, stored),
                        )


def read_config(path: Path) -> list[dict[str, Any]]:
    """As layers, of which the last has all but what an older format made needless."""
    text = read_text(path, MAX_CONFIG_BYTES)
    if re.search(r"^\s*\[NEAT\]", text, re.MULTILINE):
        raise NeatgymError(f"{path} is a config of neat-python's, which neatgym doesn't need. {MIGRATION}")
    try:
        config = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise NeatgymError(f"{path} is not valid TOML: {error}") from None
    if not config:
        raise NeatgymError(f"{path} is empty: it holds no settings")
    # A config written by hand needs no stamp.
    check_format(stamp("config") | config, "config", path)
    settings = _swapped(
        {key: value for key, value in config.items() if key not in stamp("config")}, _UNSET, None
    )
    return stored_layers(settings, config.get("version", 1))


def stored_layers(settings: Mapping[str, Any], version: int) -> list[dict[str, Any]]:
    """In format 1 every run had a selection. In a layer beneath, it is dropped by a search that has none."""
    if version > 1 or "selection" not in settings:
        return [Stored(settings)]
    return [
        Stored(selection=settings["selection"]),
        Stored({key: settings[key] for key in settings if key != "selection"}),
    ]


def config_text(settings: EvolutionSettings) -> str:
    import tomli_w

    for name, value in getattr(settings, "env", {}).items():
        if not survives_json(value):
            raise NeatgymError(
                f"a saved run's settings must be plain data (text, numbers, lists and dicts), but env.{name} "
                f"is {value!r:.80}: pass a function that makes the env as the task"
            )
    try:
        return tomli_w.dumps(stamp("config") | _swapped(settings.model_dump(), None, _UNSET))
    except TypeError as error:
        raise NeatgymError(f"a saved run's settings must be plain data: {error}") from None


def _swapped(table: Mapping[str, Any], old: object, new: object) -> dict[str, Any]:
    """`table` with `new` in place of each value `old`, at any depth."""
    return {
        key: _swapped(value, old, new) if isinstance(value, dict) else new if value == old else value
        for key, value in table.items()
    }
