"""All that `resume` needs, in one .npz file: a JSON document, and the arrays to which it points."""

import json
import time
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.integrity import check_genomes, require
from neatgym.genetics.mutation import Sensors
from neatgym.genetics.pruning import Phase
from neatgym.loop.judging import Contender
from neatgym.neural.activation import Plasticity
from neatgym.results import Generation
from neatgym.storage.files import replacing
from neatgym.storage.formats import check_format, stamp
from neatgym.trend import Trend

if TYPE_CHECKING:
    from neatgym.loop.training import Run

CHECKPOINT = "checkpoint.npz"
_DOCUMENT = "document"
_ARRAY = "$array"
_HISTORY = np.dtype([(name, kind) for name, kind in Generation.__annotations__.items()])
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save_checkpoint(run: "Run", path: Path) -> None:
    population, arrays = run.population, dict[str, Any]()

    def set_aside(value: Any) -> dict[str, str]:
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise NeatgymError(
                f"can't save {value!r:.80}: settings must be plain data, and state arrays of numbers"
            )
        name = str(len(arrays))
        arrays[name] = array
        return {_ARRAY: name}

    document = stamp("checkpoint") | {
        "settings": run.settings.model_dump(),
        "seconds": run.seconds,
        "history": np.array(run.history, _HISTORY),
        "genomes": population.genomes,
        "elites": population.elites,
        "sensors": population.sensors,
        "phase": population.phase,
        "scores": run.scores,
        "objectives": run.strategies["fitness"].objectives,
        "next_innovation": population.mutator.next_innovation,
        "strategies": {seam: strategy.state for seam, strategy in run.strategies.items()},
        "known": run.scorer.known,
        "champions": run.judge.champions,
        "last_tried": run.judge.last_tried,
        "solved": run.judge.solved,
    }
    arrays[_DOCUMENT] = np.frombuffer(json.dumps(document, default=set_aside).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def checkpoint_in(folder: Path) -> Path:
    if not (folder / CHECKPOINT).is_file():
        raise NeatgymError(f"{folder} is not a run folder: it has no {CHECKPOINT}")
    return folder / CHECKPOINT


def read_checkpoint(path: Path, parts: Iterable[str] | None = None) -> dict[str, Any]:
    """All of it, or only its settings and the named `parts`."""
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
            document = {
                name: _with_arrays(document[name], arrays) for name in ("settings", *(parts or document))
            }
        require(isinstance(document["settings"]["task"], str), "it names no task")
    except NeatgymError:
        raise
    except (*_DAMAGE, OSError, zipfile.BadZipFile, zlib.error) as error:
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


def saved_history(saved: dict[str, Any]) -> list[Generation]:
    return [Generation(*row) for row in saved["history"].tolist()]


def restore(run: "Run", saved: dict[str, Any], path: Path) -> None:
    """Put a new run, made with the saved settings, where the saved one stood."""
    try:
        _restore(run, saved)
    except _DAMAGE as error:
        raise NeatgymError(f"{path} is damaged, or doesn't fit this environment: {error}") from None


def _restore(run: "Run", saved: dict[str, Any]) -> None:
    population, judge = run.population, run.judge

    def genomes(arrays: list[np.ndarray], size: int) -> Genomes:
        like = population.genomes
        loaded = Genomes(
            *(array.astype(mine.dtype, casting="equiv") for array, mine in zip(arrays, like, strict=True))
        )
        require(loaded.size == size, f"{loaded.size} genomes in place of {size}")
        check_genomes(loaded, population.layout)
        return loaded

    run.began = time.monotonic() - saved["seconds"]
    run.history = saved_history(saved)
    run.arena.steps = run.history[-1].steps if run.history else 0
    population.generation = len(run.history)
    population.genomes = genomes(saved["genomes"], run.settings.population)
    population.elites = saved["elites"]
    ids, firsts, ends = population.sensors = Sensors(*(array.astype(np.int64) for array in saved["sensors"]))
    require(((ids >= 0) & (ids <= population.layout.inputs)).all(), "a sensor that doesn't exist")
    require(firsts.shape == ends.shape == (run.settings.population,), "sensors for another population")
    require(((firsts >= 0) & (firsts <= ends) & (ends <= len(ids))).all(), "sensors out of order")
    population.mutator.next_innovation = int(saved["next_innovation"])
    pruning, floor, trend = saved["phase"]
    population.phase = Phase(bool(pruning), float(floor), Trend(*map(float, trend)))
    run.scores = saved["scores"]
    for seam, strategy in run.strategies.items():
        strategy.state.clear()
        strategy.state.update(saved["strategies"][seam])
    run.scorer.known = saved["known"] and tuple(saved["known"])
    judge.champions = [
        Contender(genomes(genome, 1), plasticity and Plasticity(*plasticity), *rest)
        for genome, plasticity, *rest in saved["champions"]
    ]
    judge.last_tried = [genomes(tried, 1) for tried in saved["last_tried"]]
    judge.solved = bool(saved["solved"])
