"""`export`: a policy as a file that needs no neatgym."""

import os
import pkgutil
from collections.abc import Iterable
from pathlib import Path

from neatgym.core.errors import NeatgymError
from neatgym.core.files import replacing
from neatgym.networks.policy import as_policy
from neatgym.output.exporting import python
from neatgym.runs.matches import PolicyLike

_FORMATS = {
    ".py": "python:module_text",
    ".onnx": "onnx_model:model_bytes",
    ".svg": "drawing:network_svg",
    ".dot": "dot:graph_text",
}


def export(policy: PolicyLike, file: str | os.PathLike[str], *, plugins: Iterable[object] = ()) -> None:
    """Write a policy, a policy file or a run's champion as .py, .onnx, .svg or .dot, by the suffix."""
    path = Path(file)
    if path.suffix.lower() not in _FORMATS:
        raise NeatgymError(f"can't export to {path}: its suffix must be one of {', '.join(_FORMATS)}")
    if path.suffix.lower() == ".py":
        python.check_replaceable(path)
    content = pkgutil.resolve_name(f"{__name__}.{_FORMATS[path.suffix.lower()]}")(as_policy(policy, plugins))
    with replacing(path) as written:
        written.write(content.encode() if isinstance(content, str) else content)
