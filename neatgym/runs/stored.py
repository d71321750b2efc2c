"""What a run's folder says. It may be a stranger's, so everything is checked."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from neatgym.core.errors import NeatgymError
from neatgym.core.estimates import interval_of
from neatgym.core.files import read_text
from neatgym.core.state import DAMAGE, State, require
from neatgym.evaluation.history import Generation, unpacked
from neatgym.evaluation.species import SpeciesHistory
from neatgym.networks.policy import CHAMPION, Policy, load_policy
from neatgym.runs.checkpoint import checkpoint_in, read_checkpoint
from neatgym.runs.loop import Change
from neatgym.runs.run_folder import RESULT

_MAX_RESULT_BYTES = 10_000_000


class Totals(BaseModel):
    solved: bool
    seconds: float
    steps: int
    test_returns: list[float] = []


class StoredRun(NamedTuple):
    """A run as its folder has it, which the hook `neatgym_charts` is given."""

    settings: dict[str, Any]
    """Every setting, as plain data."""
    history: list[Generation]
    """A `Generation` for each generation."""
    totals: Totals
    """Its `solved`, `seconds`, `steps` and `test_returns`."""
    finished: bool
    """Whether it reached its end."""
    policy: Policy | None
    """The champion, or None if the run was stopped before it saved one."""
    objectives: dict[str, np.ndarray]
    """The last generation's scores on each objective, if there are several."""
    folder: Path
    """Where it lies."""
    species: np.ndarray
    """An array with the fields of `Species`."""
    changes: list[Change]
    """As in `Run`."""

    @property
    def test_interval(self) -> tuple[float, float] | None:
        return interval_of(self.totals.test_returns)

    def state(self, seam: str) -> State:
        """What the strategy of one kind, such as "search", saved. Nothing has checked it."""
        return read_checkpoint(checkpoint_in(self.folder), ["settings"], seam)["state"]


def read_run(folder: Path) -> StoredRun:
    path = checkpoint_in(folder)
    saved = read_checkpoint(
        path, ("history", "solved", "seconds", "scores", "objectives", "species", "changes")
    )
    try:
        history = unpacked(saved["history"])
        totals = Totals(
            solved=saved["solved"], seconds=saved["seconds"], steps=history[-1].steps if history else 0
        )
        objectives, species = _objectives(saved), SpeciesHistory(saved.get("species")).packed()
        changes = [Change(*change) for change in saved.get("changes", ())]
    except DAMAGE:
        raise NeatgymError(f"{path} is damaged: its history can't be read") from None
    if finished := (folder / RESULT).exists():
        try:
            totals = Totals.model_validate_json(read_text(folder / RESULT, _MAX_RESULT_BYTES))
        except ValidationError as error:
            raise NeatgymError(f"{folder / RESULT} is damaged: {error.errors()[0]['msg']}") from None
    policy = load_policy(folder) if (folder / CHAMPION).exists() else None
    return StoredRun(
        saved["settings"], history, totals, finished, policy, objectives, folder, species, changes
    )


def _objectives(saved: dict[str, Any]) -> dict[str, np.ndarray]:
    scores = np.asarray(saved["scores"], np.float64)
    if scores.ndim != 2 or scores.shape[1] < 2:
        return {}
    require(np.isfinite(scores).all(), "a score that isn't finite")
    names = saved["objectives"] or [f"objective {column}" for column in range(scores.shape[1])]
    return dict(zip(map(str, names), scores.T, strict=False))
