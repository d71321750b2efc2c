"""From what the user, the task and the strategies ask for to one complete set of settings."""

import functools
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from neatgym.core.errors import NeatgymError, unknown
from neatgym.core.settings import EvolutionSettings, Structure, validated
from neatgym.evaluation.strategy import Strategy
from neatgym.genomes.functions import SUM
from neatgym.runs.config_file import Stored
from neatgym.runs.presets import with_presets
from neatgym.runs.registry import SEAMS, Registry, as_strategy
from neatgym.search.mutation import MUTATION
from neatgym.search.search import Search

S = TypeVar("S", bound=EvolutionSettings)
Layer = Mapping[str, Any]


def merged(*layers: Layer) -> dict[str, Any]:
    """Later layers win. One that names another strategy drops the options of the one before."""
    result: dict[str, Any] = {}
    for layer in layers:
        # A time limit asks for that much time, not for the generations of a layer below.
        if layer.get("minutes") is not None and "generations" not in layer:
            result["generations"] = None
        for key, value in layer.items():
            below = result.get(key)
            value = value.model_dump(exclude_unset=True) if isinstance(value, Structure) else value
            if key in SEAMS:
                if value is None:
                    continue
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


def resolve[S: EvolutionSettings](
    model: type[S], registry: Registry, *layers: Layer
) -> tuple[S, dict[str, Any]]:
    """The settings with every default filled in, and new strategies: by seam, and the mutations."""
    fields, stored = model.model_fields, [layer for layer in layers if isinstance(layer, Stored)]
    layers = with_presets(layers, functools.partial(registry.find, "preset"), fields.keys())
    usual = {seam: fields[seam].default for seam in SEAMS if seam in fields}
    if 0 <= (at := _last(layers, "search", naming=True)) < _last(layers, "selection", naming=True):
        search: Any = strategy_class(registry, "search", as_options(layers[at]["search"])["name"])
        if "selection" not in search.parts:
            # A lower layer's search gives way to one that takes the chosen selection.
            layers = (*layers[: at + 1], {"search": usual["search"]}, *layers[at + 1 :])
    asked = merged(usual, *layers)
    names = {seam: asked[seam]["name"] for seam in usual}
    classes = _in_use(registry, names, layers)
    for layer in stored:
        layer.drop_constants(classes, names)
    if "search" in classes and issubclass(classes.get("weights", Strategy), Search):
        # The search that a lower layer's weights brought has given way to one that needs weights.
        return resolve(model, registry, *layers, {"weights": usual["weights"]})
    # A search's wishes, which are often needs, go before a fitness's.
    suited = merged(*(strategy.defaults for strategy in reversed(classes.values())))
    values = merged(usual, {key: value for key, value in suited.items() if key in fields}, *layers)
    if values.get("seed") is None:
        values["seed"] = secrets.randbelow(2**31)
    strategies = {}
    for seam in usual:
        if seam not in classes:
            values[seam] = None
            continue
        options = dict(values[seam])
        name = options.pop("name")
        strategy = validated(strategy_class(registry, seam, name), options, f"{seam}.")
        values[seam] = {"name": name_of(registry, seam, name), **strategy.model_dump(mode="json")}
        strategies["search" if isinstance(strategy, Search) else seam] = strategy
    strategies |= _mutations(registry, values, values.get("mutations", fields["mutations"].default))
    settings = validated(model, values)
    for kind, used in (
        ("activation", settings.structure.activations),
        ("aggregation", set(settings.structure.aggregations) - {SUM}),
    ):
        for name in used:
            registry.find(kind, name)
    return settings, strategies


def _last(layers: Sequence[Layer], seam: str, naming: bool = False) -> int:
    """The place of the last layer that gives options for the seam, or that names its strategy; or -1."""
    given = enumerate(layer.get(seam) for layer in layers)
    return max(
        (at for at, one in given if one is not None and (not naming or "name" in as_options(one))), default=-1
    )


def _in_use(registry: Registry, names: dict[str, Any], layers: Sequence[Layer]) -> dict[str, type[Strategy]]:
    """The class for each seam that the run has. A seam that it lacks may only be named beneath the search."""
    last = functools.partial(_last, layers)
    classes = {seam: strategy_class(registry, seam, name) for seam, name in names.items()}
    brought = issubclass(classes["weights"], Search)
    chooser = "weights" if brought and last("weights", True) >= last("search", True) else "search"
    search: Any = classes[chooser]
    for seam in ("search", "selection", "weights"):
        if seam != chooser and seam not in search.parts:
            if last(seam) >= max(last(chooser, True), 0):
                raise NeatgymError(
                    f"{name_of(registry, chooser, names[chooser])!r} is a whole search, "
                    f"which takes no {seam}: leave that setting out. Its own options are keys of {chooser}"
                )
            del classes[seam]
    return classes


def _mutations(registry: Registry, values: dict[str, Any], asked: Any) -> dict[str, Any]:
    """Those that a key of `structure` switches on, and then the listed ones. It fills `values` in."""
    asked = [name.strip() for name in asked.split(",")] if isinstance(asked, str) else asked
    structure = values.get("structure", {})
    if not isinstance(structure, Mapping):
        return {}
    structure, listed = dict(structure), {}
    for options in map(as_options, asked if isinstance(asked, list | tuple) else [asked]):
        name = options.pop("name", None)
        listed[name_of(registry, "mutation", name)] = strategy_class(registry, "mutation", name)
        structure |= options
    values["mutations"], values["structure"] = [*listed], structure
    mutations = {}
    for name, kind in (_switched_on(registry, structure, listed) | listed).items():
        given = {key: structure[key] for key in kind.model_fields if key in structure}
        mutations[MUTATION + name] = validated(kind, given, "structure.")
        structure |= mutations[MUTATION + name].model_dump(mode="json")
    return mutations


def _switched_on(
    registry: Registry, structure: Layer, listed: Mapping[str, type[Strategy]]
) -> dict[str, type[Strategy]]:
    taken = set(Structure.model_fields).union(*(kind.model_fields for kind in listed.values()))
    if not (keys := structure.keys() - taken):
        return {}
    offered = registry.entries["mutation"]
    known = taken.union(*(kind.model_fields for kind in offered.values()))
    if strange := keys - known:
        raise NeatgymError(
            unknown("setting", f"structure.{min(map(str, strange))}", (f"structure.{key}" for key in known))
        )
    return {
        name: kind
        for name, kind in offered.items()
        if any(structure[key] != kind.model_fields[key].default for key in keys & kind.model_fields.keys())
    }


def strategy_class(registry: Registry, seam: str, name: object) -> type[Strategy]:
    return registry.find(seam, name) if isinstance(name, str) else as_strategy(seam, name)


def name_of(registry: Registry, seam: str, strategy: object) -> str:
    """A Python object is never saved under a registered name, which would stand in for it on `resume`."""
    if isinstance(strategy, str):
        return strategy
    name = getattr(strategy, "__name__", type(strategy).__name__)
    return name if registry.entries[seam].get(name, strategy) is strategy else f"<{name}>"
