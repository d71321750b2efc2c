"""All that `resume` needs, in one .npz file: a JSON document, and the arrays to which it points."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Tuple

from neatgym.core.errors import NeatgymError
from neatgym.core.files import replacing
from neatgym.core.formats import check_format, stamp
from neatgym.core.state import DAMAGE, require
from neatgym.evaluation import history
from neatgym.evaluation.species import SpeciesHistory
from neatgym.networks import spaces
from neatgym.networks.ports import Ports
from neatgym.runs import migrations
from neatgym.runs.loop import Change, Run
from neatgym.search.mutation import MUTATION

CHECKPOINT = "checkpoint.npz"
_DOCUMENT = "document"
_ARRAY = "$array"


def save_checkpoint(run: Run, path: Path) -> None:
    arrays, interface, fitness = dict[str, Any](), run.setup.interface, run.strategies.get("fitness")

    def set_aside(value: Any) -> dict[str, str]:
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise NeatgymError(
                f"can't save {value!r:.80}: settings must be plain data, and state arrays of numbers"
            )
        name = str(len(arrays))
        arrays[name] = array
        return {_ARRAY: name}

    both = (interface.observation_space, interface.action_space) if interface else (None, None)
    document = stamp("checkpoint") | {
        "settings": run.settings.model_dump(),
        "seconds": run.seconds,
        "history": history.packed(run.history),
        "solved": run.champions.solved,
        "scores": run.scores,
        "objectives": getattr(fitness, "objectives", ()),
        # For the order of their keys, on which the genomes depend.
        "spaces": [spaces.to_json(space) if isinstance(space, Dict | Tuple) else None for space in both],
        "ports": run.setup.ports and run.setup.ports.saved(),
        "is_measuring": run.is_measuring,
        "species": run.species_history.packed(),
        "changes": run.changes,
        "parts": run.save(),
    }
    arrays[_DOCUMENT] = np.frombuffer(json.dumps(document, default=set_aside).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def checkpoint_in(folder: Path) -> Path:
    if not (folder / CHECKPOINT).is_file():
        raise NeatgymError(f"{folder} is not a run folder: it has no {CHECKPOINT}")
    return folder / CHECKPOINT


def read_checkpoint(
    path: Path, parts: Iterable[str] | None = None, state_of: str | None = None
) -> dict[str, Any]:
    """All of it, or only its settings, the named `parts`, and as "state" what one strategy saved."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Ours are stored uncompressed, so none can swell beyond the size of the file.
            require(
                sum(entry.file_size for entry in archive.infolist()) <= path.stat().st_size,
                "it is compressed",
            )
            require(archive.testzip() is None, "a checksum is wrong")
        with np.load(path, allow_pickle=False) as arrays:
            document = json.loads(arrays[_DOCUMENT].tobytes())
            check_format(document, "checkpoint", path)
            wanted = {name: document[name] for name in ("settings", *(parts or document)) if name in document}
            document = _with_arrays(wanted | {"state": document.get("parts", {}).get(state_of, {})}, arrays)
        require(isinstance(document["settings"].get("task", ""), str), "it names no task")
    except NeatgymError:
        raise
    except (*DAMAGE, OSError, zipfile.BadZipFile, zlib.error) as error:
        cause = error if path.stat().st_size else "it is empty"
        raise NeatgymError(f"{path} is cut off, damaged or not a neatgym checkpoint: {cause}") from None
    return document


def _with_arrays(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_with_arrays(item, arrays) for item in value]
    if isinstance(value, dict):
        if _ARRAY in value:
            return arrays[value[_ARRAY]]
        return {name: _with_arrays(item, arrays) for name, item in value.items()}
    return value


class Saved(NamedTuple):
    """A checkpoint that has been read, but whose parts are yet to be checked."""

    document: dict[str, Any]
    path: Path

    @contextlib.contextmanager
    def blaming(self, suspects: str = "") -> Iterator[None]:
        """Around whatever takes saved state in."""
        try:
            yield
        except DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise NeatgymError(
                f"{self.path} is damaged, or doesn't fit {suspects or 'this environment'}: {cause}"
            ) from None

    def seconds(self) -> float:
        with self.blaming():
            return float(self.document["seconds"])

    def ports(self) -> Ports:
        with self.blaming():
            return Ports.from_saved(self.document["ports"])

    def spaces(self) -> tuple[Space | None, Space | None]:
        with self.blaming():
            seen, done = (one and spaces.from_json(one) for one in self.document.get("spaces", (None, None)))
        return seen, done


def restore(run: Run, saved: Saved, changes: list[Change]) -> None:
    """Put a new run, made with the saved settings and these `changes`, where the saved one stood."""
    document, changed = saved.document, [change.setting for change in changes]
    with saved.blaming(" and ".join(f"the new {setting}" for setting in changed)):
        run.history, run.scores = history.unpacked(document["history"]), document["scores"]
        run.species_history, run.is_measuring = (
            SpeciesHistory(document.get("species")),
            bool(document.get("is_measuring")),
        )
        run.changes = [*(Change(*change) for change in document.get("changes", ())), *changes]
        parts = (
            migrations.parts_of_format_1(document, run.strategies)
            if document["version"] == 1
            else document["parts"]
        )
        # A new mutation has nothing saved. A selection's state is about each genome, and can be found again.
        afresh = {
            name for name in run.strategies if changes and name.startswith(MUTATION) and name not in parts
        }
        afresh |= {
            "selection" for setting in changed if setting.partition(".")[0] in ("population", "selection")
        }
        run.load(parts, afresh)
        require(bool(run.history) == bool(run.champions.recent), "its champion doesn't fit its history")
    if run.setup.runner is not None:
        run.setup.runner.steps = run.history[-1].steps if run.history else 0
    else:
        run.began -= saved.seconds()
