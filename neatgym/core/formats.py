"""The name and version that every stored file carries."""

from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from neatgym.core.errors import NeatgymError

VERSIONS = {"policy": 2, "checkpoint": 2, "config": 2}


def survives_json(value: object) -> bool:
    """A tuple, for one, would come back as a list, with which an env may act otherwise."""
    try:
        return bool(from_json(to_json(value)) == value)
    except TypeError, ValueError:
        return False


def stamp(kind: str) -> dict[str, Any]:
    return {"format": f"neatgym {kind}", "version": VERSIONS[kind]}


def check_format(document: object, kind: str, path: Path) -> None:
    if not isinstance(document, dict) or document.get("format") != f"neatgym {kind}":
        raise NeatgymError(f"{path} is not a neatgym {kind}")
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise NeatgymError(f"{path} is damaged: its format version is {version!r}")
    if version > VERSIONS[kind]:
        raise NeatgymError(
            f"{path} has format version {version}, which is newer than the {VERSIONS[kind]} "
            "that this neatgym reads: upgrade neatgym"
        )
