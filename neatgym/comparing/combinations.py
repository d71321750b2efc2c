"""From the strategies that a comparison is asked for to the settings of each combination."""

import itertools
from collections import Counter
from collections.abc import Mapping
from typing import Any

from neatgym.core.errors import NeatgymError, unknown
from neatgym.core.settings import validated
from neatgym.runs.configuration import as_options, name_of, strategy_class
from neatgym.runs.registry import Registry

Options = dict[str, Any]


def combinations(asked: Mapping[str, Any], registry: Registry) -> dict[str, dict[str, Any]]:
    """By its label, each combination's options for the seams in `asked`."""
    seams = {seam: _entrants(seam, given, registry) for seam, given in asked.items() if given is not None}
    return {
        " / ".join(label for label, _ in chosen if label) or "defaults": {
            seam: options for seam, (_, options) in zip(seams, chosen, strict=True)
        }
        for chosen in itertools.product(*seams.values())
    }


def _entrants(seam: str, given: Any, registry: Registry) -> list[tuple[str, Options]]:
    """Labels and options. An option beside a list of names goes to those strategies that have it."""
    shared = as_options(given)
    if "name" not in shared:
        return [("", shared)]
    names = shared.pop("name")
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    entries = [as_options(entry) for entry in (names if isinstance(names, list | tuple) else [names])]
    if not entries:
        raise NeatgymError(f"the list of {seam} to compare is empty")
    entrants, known = [], set[str]()
    for own in entries:
        name = own.pop("name", None)
        strategy = strategy_class(registry, seam, name)
        known |= strategy.model_fields.keys()
        options = {key: value for key, value in shared.items() if key in strategy.model_fields} | own
        validated(strategy, options, f"{seam}.")
        entrants.append((_label(name_of(registry, seam, name), own), {"name": name, **options}))
    for key in sorted(shared.keys() - known):
        raise NeatgymError(unknown("setting", f"{seam}.{key}", (f"{seam}.{option}" for option in known)))
    label, count = Counter(label for label, _ in entrants).most_common(1)[0]
    if count > 1:
        raise NeatgymError(f"the {seam} {label!r} is listed twice")
    return entrants


def _label(name: str, options: Options) -> str:
    return f"{name}({', '.join(f'{key}={value}' for key, value in options.items())})" if options else name
