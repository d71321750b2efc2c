"""The settings of a resumed run: what may change, and a record of what did."""

from collections.abc import Iterator, Mapping
from typing import Any

from neatgym.core.errors import NeatgymError
from neatgym.runs.checkpoint import Saved
from neatgym.runs.config_file import stored_layers
from neatgym.runs.configuration import S, merged, name_of, resolve
from neatgym.runs.loop import Change
from neatgym.runs.registry import SEAMS, Registry

_STEERING = {"population", "structure", "mutations", *SEAMS}
"""These change the course of the search, and are recorded."""
_FREE = {
    *("generations", "minutes", "stop_when_solved", "test_episodes"),
    *("workers", "cluster", "route", "tree_megabytes", "progress", "watch"),
}
_SHAPE = {"hidden", "bias", "modules", "neuron", "time_step", "substeps", "activations", "aggregations"}
"""The keys of `structure` by which the saved genomes are read."""


def continued(
    model: type[S], registry: Registry, saved: Saved, asked: Mapping[str, Any]
) -> tuple[S, dict[str, Any], list[Change]]:
    allowed = (_FREE | _STEERING) & model.model_fields.keys()
    if fixed := sorted(asked.keys() - allowed):
        raise NeatgymError(f"resume can't change {', '.join(fixed)}; it takes: {', '.join(sorted(allowed))}")
    document, changes = saved.document, merged(asked)
    with saved.blaming():
        played = len(document["history"])
        layers = stored_layers(
            document["settings"] | dict.fromkeys({"cluster"} & allowed), document["version"]
        )
        old = merged(*layers)
    for seam in changes.keys() & {*SEAMS}:
        # A Python object is passed again, to stand for the name under which it was saved.
        before = old.get(seam, {}).get("name")
        given = changes[seam].setdefault("name", before)
        for layer in layers:
            if layer.get(seam):
                layer[seam] = layer[seam] | {"name": given}
        if (name := name_of(registry, seam, given)) != before:
            raise NeatgymError(
                f"resume can't change the {seam} from {before!r} to {name!r}, but only its options"
            )
    if changes.keys() & {"generations", "minutes"}:
        changes = {"generations": None, "minutes": None} | changes
    if isinstance(changes.get("generations"), int) and changes["generations"] > 0:
        # The config must go on describing the run as it was played.
        changes["generations"] = max(changes["generations"], played)
    settings, strategies = resolve(model, registry, *layers, changes)
    made = [
        Change(played, *one) for one in _differences(old, settings.model_dump(), changes.keys() & _STEERING)
    ]
    for change in made:
        if change.setting.removeprefix("structure.") in _SHAPE:
            raise NeatgymError(f"resume can't change {change.setting}, by which the saved genomes are read")
    return settings, strategies, made


def _differences(
    old: Mapping[str, Any], new: Mapping[str, Any], names: set[str]
) -> Iterator[tuple[str, Any, Any]]:
    for name in sorted(names):
        if isinstance(new[name], dict):
            before = old.get(name, {})
            changed = (key for key, value in new[name].items() if before.get(key) != value)
            yield from ((f"{name}.{key}", before.get(key), new[name][key]) for key in changed)
        elif old.get(name, new[name]) != new[name]:
            yield name, old[name], new[name]
