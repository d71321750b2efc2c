"""Named sets of settings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Layer = Mapping[str, Any]


@dataclass(frozen=True)
class Preset:
    """A named set of settings. They override the task's defaults, and the user's own override them."""

    settings: Layer
    """For every task."""
    tasks: Mapping[str, Layer] = field(default_factory=dict)
    """Further settings for the tasks of these names."""
    description: str = ""
    """One line, for `neatgym list`."""


def with_presets(
    layers: Sequence[Layer], find: Callable[[str], Preset], known: Collection[str]
) -> tuple[Layer, ...]:
    """A preset's settings go just beneath the layer that names it. A saved run has them, and not its name."""
    task = next((layer["task"] for layer in reversed(layers) if "task" in layer), "")
    expanded: list[Layer] = []
    for layer in layers:
        if layer.get("preset") is not None:
            preset = find(str(layer["preset"]))
            # With no task to play, some settings don't exist.
            expanded.append({key: value for key, value in preset.settings.items() if key in known})
            expanded.append(preset.tasks.get(task, {}))
        expanded.append({key: value for key, value in layer.items() if key != "preset"})
    return tuple(expanded)
