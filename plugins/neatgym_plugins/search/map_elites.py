"""Mouret and Clune's MAP-Elites: an archive that keeps the best genome for each kind of behaviour."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym

_MOST_CELLS = 1_000_000
_FATIGUE = 40
"""After some times this many children, no rank makes up for a cell's being a dead end."""
_FOLDER = "archive"
_CELL_FILE = re.compile(r"\d+(-\d+)*\.json")


class MapElites(neatgym.BreedingSearch):
    """MAP-Elites keeps an archive: a grid of behaviours, with the best genome so far in each cell.

    Parents are drawn from all cells, and most often from those that few children have reached.
    So a policy that scores little but goes somewhere new still has children. A child has one parent.
    It takes any weights and mutations, and no selection.
    """

    # A race by return would drop the genomes that reach new cells.
    defaults: ClassVar[Mapping[str, Any]] = {"racing": False}

    behaviour: list[str] = Field([], max_length=8)
    """The grid's axes: names of numbers in an episode's last `info`, or `return` or `steps`.

    If empty, they are the first two that vary in the first generation.
    """
    cells: Annotated[int, Field(ge=2, le=_MOST_CELLS)] = 32
    """The most cells along an axis. The grid needs no bounds: once outgrown, its cells double in width."""
    widths: list[neatgym.Positive] = Field([])
    """Replaces `cells`: the width of a cell along each axis of `behaviour`."""
    greed: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Above 0, better cells have more children: raise it if you want one best policy and not a whole map.

    The k-th best cell, which n children have reached or come from, then has a chance in proportion to
    1 / (n × k^`greed` × e^(n / 40))².
    """

    def check(self) -> None:
        if not self.setup.has_task:
            raise neatgym.NeatgymError(
                "the search 'map-elites' needs behaviours, which ask and tell don't see"
            )
        if self.widths and len(self.widths) != len(self.behaviour):
            raise neatgym.NeatgymError("search.widths needs one number for each name in search.behaviour")
        if not self.widths and self.cells ** (len(self.behaviour) or 2) > _MOST_CELLS:
            raise neatgym.NeatgymError(
                f"the grid would pass the limit of {_MOST_CELLS:,} cells: lower search.cells"
            )

    def ask(self, rng: np.random.Generator) -> neatgym.Candidates:
        """The archive is the population's elites, so only their children are scored."""
        everyone, first = super().ask(rng), self.elites
        children = everyone.genomes.take(np.arange(first, everyone.genomes.size))
        return neatgym.Candidates(
            children, None, everyone.plasticity, lambda child: everyone.formula(first + child)
        )

    def tell(
        self, candidates: neatgym.Candidates, evaluation: neatgym.Evaluation, rng: np.random.Generator
    ) -> None:
        state, archived = self.state, self.elites
        points = self._behaviours(neatgym.Episodes(evaluation.episodes, reader="search"))
        points = np.vstack([state.get("points", points[:0]), points])
        fitness = np.append(state.get("fitness", []), evaluation.fitness)
        merit = np.append(state.get("merit", []), evaluation.merit)
        widths = (
            _widths(points, _MOST_CELLS, self.widths)
            if self.widths
            else _widths(points, self.cells, state.get("widths", 0))
        )
        # Best first. On a tie the newcomer wins, so that a plateau is crossed by drift.
        ranking = fitness.argsort(kind="stable")[::-1]
        _, firsts, cell_of = np.unique(
            points[ranking] // widths, axis=0, return_index=True, return_inverse=True
        )
        elites = ranking[firsts]
        visits = np.append(state.get("visits", []), np.ones(len(evaluation.fitness)))
        visits = np.bincount(cell_of.ravel(), visits[ranking])
        formulas = [
            state["formulas"][one] if one < archived else candidates.formula(one - archived) for one in elites
        ]
        state.update(points=points[elites], fitness=fitness[elites], merit=merit[elites], widths=widths)
        state.update(formulas=formulas, plasticity=candidates.plasticity)

        # A cell that children keep landing in is well explored. The rarely reached ones are the frontier.
        chances = self._greedy(visits, firsts.argsort().argsort()) if self.greed else 1 / visits
        chosen = rng.choice(len(elites), self.setup.settings.population, p=chances / chances.sum())
        # Or the best cell would have all the children for as long as they land elsewhere.
        state["visits"] = visits + bool(self.greed) * np.bincount(chosen, minlength=len(elites))
        records = {
            name: np.vstack([np.full((archived, made.shape[1]), None), made])
            for name, made in evaluation.records.items()
        }
        everyone = neatgym.Evaluation(evaluation.generation, fitness, merit, int(ranking[0]), {}, records)
        self.breed(neatgym.Parents(elites, elites[chosen], elites[chosen]), everyone, rng)

    @property
    def archive(self) -> dict[tuple[int, ...], neatgym.Policy]:
        """The policy in each filled cell, by the cell's place on each axis, from 0."""
        state = self.state
        if not self.elites:
            return {}
        plasticity = state["plasticity"] and neatgym.Plasticity(*state["plasticity"])
        return {
            tuple(cell): self.setup.policy(self.genomes.take([index]), plasticity, state["formulas"][index])
            for index, cell in enumerate(_places(state["points"], state["widths"]).tolist())
        }

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        if self.elites:
            _check_archive(saved, self.elites)
            neatgym.saved_array(saved, "merit", np.float64, self.elites)
            visits = neatgym.saved_array(saved, "visits", np.float64, self.elites)
            neatgym.require((visits >= 1).all(), "its archive has a cell that was never reached")
            neatgym.require(len(saved["formulas"]) == self.elites, "its archive lacks formulas")

    def _greedy(self, visits: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        costs = np.log(visits) + self.greed * np.log1p(ranks) + visits / _FATIGUE
        return np.exp(2 * (costs.min() - costs))

    def _behaviours(self, episodes: neatgym.Episodes) -> np.ndarray:
        if "names" not in self.state:
            infos = [name for name in episodes if name not in ("return", "steps")]
            varying = [name for name in (*infos, "steps", "return") if np.ptp(np.nan_to_num(episodes[name]))]
            names = self.behaviour or [*dict.fromkeys([*varying, *infos, "steps", "return"])][:2]
            # Reading a name that no episode has is an error, which lists those that exist.
            self.state["names"] = [*{name: episodes[name] for name in names}]
        # An info may lack a number in some episodes, or in a whole generation.
        columns = (episodes.get(name, np.zeros_like(episodes["steps"])) for name in self.state["names"])
        return np.column_stack([np.nan_to_num(column).clip(-1e100, 1e100).mean(axis=1) for column in columns])


def _widths(points: np.ndarray, cells: int, least: Any) -> np.ndarray:
    """Powers of two, so that a wider grid's cells are whole cells of the last one."""
    spans = np.maximum(np.ptp(points, axis=0), 1e-9 * np.abs(points).max(axis=0).clip(1e-30))
    return np.maximum(least, 2.0 ** np.ceil(np.log2(spans / (cells - 1))))


def _places(points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    cells = points // widths
    return (cells - cells.min(axis=0)).astype(np.int64)


def _check_archive(state: Mapping[str, Any], size: int | None = None) -> None:
    points = neatgym.saved_array(state, "points", np.float64, size, len(state["names"]))
    widths = neatgym.saved_array(state, "widths", np.float64, len(state["names"]))
    fitness = neatgym.saved_array(state, "fitness", np.float64, len(points))
    sound = np.isfinite(points).all() and np.isfinite(fitness).all() and (widths > 0).all()
    neatgym.require(
        sound and (np.ptp(points, axis=0) <= _MOST_CELLS * widths).all(), "its archive is unsound"
    )


def _file_name(cell: Any) -> str:
    return f"{'-'.join(map(str, cell))}.json"


@neatgym.hookimpl
def neatgym_run_end(run: neatgym.Run) -> None:
    """Saves each cell as a policy. A resumed run's grid may be another, so the earlier files go."""
    if run.folder is not None and isinstance(run.search, MapElites):
        (folder := run.folder / _FOLDER).mkdir(exist_ok=True)
        policies = {_file_name(cell): policy for cell, policy in run.search.archive.items()}
        for name, policy in policies.items():
            policy.save(folder / name)
        for path in folder.iterdir():
            if _CELL_FILE.fullmatch(path.name) and path.name not in policies:
                with contextlib.suppress(OSError):
                    path.unlink()


@neatgym.hookimpl
def neatgym_charts(stored: neatgym.StoredRun) -> Iterator[tuple[str, str]]:
    """Along the first two axes. Where there are more, each square shows the best cell behind it."""
    if (stored.settings.get("search") or {}).get("name") != "map-elites" or not stored.history:
        return
    state = stored.state("search")
    try:
        _check_archive(state)
    except (LookupError, TypeError, ValueError) as fault:
        raise neatgym.NeatgymError(f"the checkpoint in {stored.folder} is damaged: {fault}") from None
    order, widths = state["fitness"].argsort(), np.append(state["widths"], 1)
    points = np.column_stack([state["points"], np.zeros(len(order))])[order]
    notes = [f"{_FOLDER}/{_file_name(cell)}" for cell in _places(state["points"], state["widths"])[order]]
    x_label, y_label = [*state["names"], ""][:2]
    corners = (points // widths * widths)[:, :2]
    chart = neatgym.charts.heat_map(
        corners, widths[:2], state["fitness"][order], notes, x_label, y_label, "fitness"
    )
    yield f"The archive: {len(order):,} cells", chart
