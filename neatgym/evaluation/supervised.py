"""A table for rows with known answers: classes, or numbers."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from neatgym.core.errors import NeatgymError
from neatgym.rollouts.table import Table

_RANGE_MARGIN = 1.5
"""How far the outputs reach from the mean, as a multiple of the targets' reach: neurons flatten there."""


def supervised(
    rows: Any, targets: ArrayLike, *, held_out: float = 0.25, seed: int = 0, classes: bool | None = None
) -> Table:
    """Make a data set for `train` from rows of inputs and their known answers.

    - `rows` is shaped (rows, inputs). A DataFrame's columns name the inputs.
    - `targets` that are floats are amounts to predict, and any others are classes.
    - `held_out` is the share of the rows that is kept for the test score. With 0, the test score
      is the training fitness.
    - `seed` chooses those rows.
    - `classes` overrides the targets' type: pass False to predict whole numbers as amounts.
    """
    names = [*map(str, rows.columns)] if hasattr(rows, "columns") else None
    inputs, answers = np.asarray(rows), np.asarray(targets)
    if inputs.ndim != 2 or answers.shape[:1] != inputs.shape[:1]:
        raise NeatgymError(
            f"rows shaped {inputs.shape} need one target each, but those have the shape {answers.shape}"
        )
    if answers.dtype.kind == "f" and not np.isfinite(answers).all():
        raise NeatgymError(f"the target of row {np.argwhere(~np.isfinite(answers))[0, 0]} isn't finite")
    count = round(held_out * len(inputs))
    if not 0 <= count < len(inputs):
        raise NeatgymError(f"held_out must be a share that leaves rows to train on, not {held_out}")
    hidden, shown = map(np.sort, np.split(np.random.default_rng(seed).permutation(len(inputs)), [count]))
    space: Box | Discrete
    loss: Callable[..., dict[str, np.ndarray]]
    if answers.dtype.kind != "f" if classes is None else classes:
        kinds, answers = np.unique(answers.reshape(len(inputs)), return_inverse=True)
        space, output_names, loss, score = Discrete(len(kinds)), [*map(str, kinds)], _class_loss, _accuracy
    else:
        answers = answers.reshape(len(inputs), -1).astype(np.float64)
        mean = answers[shown].mean(axis=0)
        reach = _RANGE_MARGIN * np.abs(answers[shown] - mean).max(axis=0).clip(1e-6 * np.abs(mean) + 1e-12)
        space, output_names, loss, score = (
            Box(mean - reach, mean + reach, dtype=np.float64),
            None,
            _explained,
            _explained,
        )
    test = Table(inputs[hidden], space, functools.partial(score, answers[hidden])) if count else None
    return Table(inputs[shown], space, functools.partial(loss, answers[shown]), test, names, output_names)


def _accuracy(targets: np.ndarray, outputs: np.ndarray) -> dict[str, np.ndarray]:
    return {"return": (outputs == targets).mean(axis=1)}


def _class_loss(targets: np.ndarray, outputs: np.ndarray, raw: np.ndarray) -> dict[str, np.ndarray]:
    """The accuracy has no slope. Two classes share one neuron."""
    wanted = targets[:, None] == (np.arange(raw.shape[2]) if raw.shape[2] > 1 else 1)
    errors = raw - np.where(wanted, 1.0, -1.0)
    loss = np.einsum("grn,grn->g", errors, errors) / len(targets)
    return {"return": -loss, "accuracy": (outputs == targets).mean(axis=1)}


def _explained(targets: np.ndarray, outputs: np.ndarray) -> dict[str, np.ndarray]:
    """R², as a mean over the outputs."""
    variances = targets.var(axis=0)
    return {
        "return": 1
        - (((outputs - targets) ** 2).mean(axis=1) / np.where(variances > 0, variances, 1)).mean(axis=1)
    }
