"""What a run's folder says. It may be a stranger's, so everything is checked."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from neatgym.errors import NeatgymError
from neatgym.genetics.integrity import require
from neatgym.policy import Policy
from neatgym.results import Generation
from neatgym.storage.checkpoint import checkpoint_in, read_checkpoint, saved_history
from neatgym.storage.files import read_text
from neatgym.storage.policy_file import CHAMPION, load_policy
from neatgym.storage.run_folder import RESULT

_MAX_RESULT_BYTES = 10_000_000
_HISTORY = TypeAdapter(list[Generation])


class Totals(BaseModel):
    solved: bool
    seconds: float
    steps: int
    test_returns: list[float] = []


class StoredRun(NamedTuple):
    settings: dict[str, Any]
    history: list[Generation]
    totals: Totals
    finished: bool
    policy: Policy | None
    """None if the run was stopped before it saved a champion."""
    objectives: dict[str, np.ndarray]
    """The last generation's scores on each objective, if there are several."""


def read_run(folder: Path) -> StoredRun:
    path = checkpoint_in(folder)
    saved = read_checkpoint(path, ("history", "solved", "seconds", "scores", "objectives"))
    try:
        history = _HISTORY.validate_python(saved_history(saved))
        totals = Totals(
            solved=saved["solved"], seconds=saved["seconds"], steps=history[-1].steps if history else 0
        )
        objectives = _objectives(saved)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise NeatgymError(f"{path} is damaged: its history can't be read") from None
    if finished := (folder / RESULT).exists():
        try:
            totals = Totals.model_validate_json(read_text(folder / RESULT, _MAX_RESULT_BYTES))
        except ValidationError as error:
            raise NeatgymError(f"{folder / RESULT} is damaged: {error.errors()[0]['msg']}") from None
    policy = load_policy(folder) if (folder / CHAMPION).exists() else None
    return StoredRun(saved["settings"], history, totals, finished, policy, objectives)


def _objectives(saved: dict[str, Any]) -> dict[str, np.ndarray]:
    scores = np.asarray(saved["scores"], np.float64)
    if scores.ndim != 2 or scores.shape[1] < 2:
        return {}
    require(np.isfinite(scores).all(), "a score that isn't finite")
    names = saved["objectives"] or [f"objective {column}" for column in range(scores.shape[1])]
    return dict(zip(map(str, names), scores.T, strict=False))
