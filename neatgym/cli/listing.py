"""The `list` command."""

import inspect
import json
from collections.abc import Sequence

import neatgym


def list_names(plugins: Sequence[str] = ()) -> None:
    for kind, entries in neatgym.Registry(plugins).entries.items():
        print("tasks (any Gymnasium id is one too)" if kind == "task" else f"\n{kind}")
        for name, entry in entries.items():
            summary = (
                entry.description if not inspect.isclass(entry) else inspect.cleandoc(entry.__doc__ or "")
            )
            print(f"  {name:<25} {summary.partition(chr(10))[0]}".rstrip())
            for option, field in getattr(entry, "model_fields", {}).items():
                default = field.get_default(call_default_factory=True)
                table = "structure" if kind == "mutation" else kind
                print(f"      {table}.{option} = {json.dumps(default, default=str)}")
