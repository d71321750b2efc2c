"""Ask and tell, for a problem that the caller scores."""

import functools
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import EvolutionSettings
from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.evaluation.history import Generation
from neatgym.evaluation.latest import LatestChampions
from neatgym.evaluation.scaling import scaling_of
from neatgym.evaluation.scores import checked_fitness, total
from neatgym.evaluation.species import Species
from neatgym.evaluation.strategy import Setup
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.asked import AskedNetworks
from neatgym.networks.batch import Networks
from neatgym.networks.policy import Policy
from neatgym.networks.ports import Inputs, Outputs, Ports
from neatgym.networks.single import checked_rows
from neatgym.runs import checkpoint, resuming, starting
from neatgym.runs.configuration import resolve
from neatgym.runs.loop import Run
from neatgym.runs.registry import Registry, registry_for
from neatgym.runs.results import Result
from neatgym.runs.starting import PathLike

_open: weakref.WeakValueDictionary[Path, Evolution] = weakref.WeakValueDictionary()


class Evolution:
    """A run whose loop is yours: `ask` for a generation's networks, score them, and `tell` the scores.

    - `inputs`, `outputs` and `output_names` are as for `evolve`.
    - `scale_inputs=True` standardises the inputs by the rows that the first generation is given. Sample rows
      may be passed in place of `True`.
    - `out`, `start_from` and `plugins` are as for `train`.
    - Its settings are `seed`, `population`, `recurrent`, `structure`, `search`, `selection`, `weights`,
      `mutations`, `input_offset`, `input_scale`, `progress` and `preset`.
    """

    _asking: tuple[Candidates, Candidates] | None = None
    """What the search asked for, and what the caller is shown."""
    _networks: Networks | None = None
    _seen: list[np.ndarray] | None = None
    _result: Result | None = None
    _asked: bool = False

    def __init__(
        self,
        inputs: Inputs,
        outputs: Outputs,
        *,
        output_names: Sequence[str] | None = None,
        scale_inputs: bool | ArrayLike = False,
        out: PathLike | None = None,
        start_from: Policy | PathLike | None = None,
        plugins: Iterable[object] = (),
        **settings: Any,
    ) -> None:
        ports = Ports.of(inputs, outputs, output_names)
        registry = registry_for(plugins) if out is None else Registry(plugins)
        ancestor, inherited = starting.ancestor_of(start_from, EvolutionSettings)
        if not isinstance(scale_inputs, bool):
            offset, scale = scaling_of(np.atleast_2d(checked_rows(scale_inputs, ports.inputs))).tolist()
            inherited = {"input_offset": offset, "input_scale": scale} | inherited
        self._begin(ports, registry, *resolve(EvolutionSettings, registry, inherited, settings), ancestor)
        self._run.is_measuring = scale_inputs is True and self.settings.input_scale is None
        if out is not None:
            from neatgym.runs import run_folder

            run_folder.keep_in(self._run, Path(out), ancestor)
        self._start()

    @classmethod
    def resume(cls, run: PathLike, *, plugins: Iterable[object] = (), **settings: Any) -> Self:
        """Go on from the last generation that the folder holds.

        It takes the changes that `neatgym.resume` does.
        """
        from neatgym.runs import run_folder

        if earlier := _open.get(Path(run).resolve()):
            earlier.close()
        self, registry = cls.__new__(cls), Registry(plugins)
        with run_folder.reopened(Path(run)) as (saved, adopt):
            if "task" in saved.document["settings"]:
                raise NeatgymError(f"{run} is not a run of ask and tell: go on with neatgym.resume")
            resolved, strategies, changes = resuming.continued(EvolutionSettings, registry, saved, settings)
            self._begin(saved.ports(), registry, resolved, strategies)
            checkpoint.restore(self._run, saved, changes)
            adopt(self._run)
        self._start()
        return self

    @property
    def generation(self) -> int:
        """How many generations have been told."""
        return len(self._run.history)

    @property
    def history(self) -> list[Generation]:
        """A `Generation` for each of those."""
        return self._run.history

    @property
    def species(self) -> list[Species]:
        """A `Species` for each species in each generation."""
        return self._run.species

    @property
    def genomes(self) -> Genomes:
        """The genomes of the networks that `ask` gave, or will give next."""
        return self._coming()[1].genomes

    @property
    def best_fitness(self) -> float:
        """The highest fitness told so far."""
        return max((row.best for row in self.history), default=-np.inf)

    @property
    def policy(self) -> Policy:
        """The best network by the latest scores.

        Where a network always scores the same, that is the best ever. Under chance or competition, an old
        score doesn't keep it in place.
        """
        if not self.history:
            raise NeatgymError("there is no policy before the first tell()")
        return self._run.policy()

    def ask(self) -> AskedNetworks:
        """The next generation, as `AskedNetworks`. Each call must be followed by one of `tell`."""
        if self._asked:
            raise NeatgymError("ask() was called twice: tell() the fitness of the last networks first")
        if self._run.over:
            raise NeatgymError("this run is closed: Evolution.resume goes on with a saved one")
        shown, setup = self._coming()[1], self._run.setup
        networks, self._networks, self._asked = self._networks, None, True
        assert networks is not None
        self._seen = [] if self._run.is_measuring else None

        def policy(index: int) -> Policy:
            return setup.policy(shown.genomes.take([index]), shown.plasticity, None, shown.scaling)

        return AskedNetworks(networks, setup.made_interface, policy, self._decoded, self._seen)

    def tell(self, fitness: ArrayLike) -> None:
        """Take a fitness for each network, and breed the next generation. After an error, tell again.

        Higher is better, at any sign and scale. Under `selection="nsga2"` the shape may also be (population,
        objectives), and the best network is the one with the highest sum.
        """
        if not self._asked:
            raise NeatgymError("tell() was called with no ask() before it")
        run, (candidates, shown) = self._run, self._coming()
        scores = checked_fitness(
            fitness, candidates.genomes.size, "the fitness", run.search.handles_objectives
        )
        if shown is not candidates:
            # The last was the champion, so the search's own last candidate counts as middling.
            self._champions.rescore(float(total(scores)[-1]))
            scores[-1] = np.sort(scores[:-1], axis=0)[(len(scores) - 2) // 2]
        merit = total(scores)
        run.tell(candidates, Evaluation(len(run.history), scores, merit, int(merit.argmax()), {}, {}))
        self._asking, self._asked = None, False
        if self._seen:
            self.settings.input_offset, self.settings.input_scale = scaling_of(
                np.array(self._seen), sampled=True
            ).tolist()
            run.is_measuring, self._seen = False, None
        if self._observed:
            run.plugins.hook.neatgym_generation_end(run=run, generation=run.history[-1])

    def close(self) -> Result | None:
        """End the run, write its report if it has a folder, and return its `Result`.

        Leaving a `with` block or the program does the same. The result is None if nothing was told.
        """
        self._result = self._finish() if self._finish.alive else self._result
        return self._result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _begin(
        self,
        ports: Ports,
        registry: Registry,
        settings: EvolutionSettings,
        strategies: Mapping[str, Any],
        ancestor: Policy | None = None,
    ) -> None:
        self.settings, self._decoded = settings, not isinstance(ports.outputs, int)
        layout = Layout.for_run(
            (ports.inputs,), ports.outputs if isinstance(ports.outputs, int) else 1, settings.structure
        )
        make_interface = functools.cache(functools.partial(ports.interface, layout.neurons))
        # Making an interface takes as long as a small run does, so it waits until something needs it.
        if self._decoded or ports.output_names or settings.input_scale or settings.input_offset:
            layout = Layout.for_run((ports.inputs,), make_interface().outputs, settings.structure)
            make_interface().scaled(_scaling(settings, ports.inputs))
        setup = Setup(settings, layout, ports=ports, make_interface=make_interface)
        starting.start_search(strategies, setup, ancestor and starting.suited(ancestor, make_interface()))
        self._champions = LatestChampions(layout)
        self._run = Run(setup, strategies, self._champions, registry.manager)

    def _start(self) -> None:
        run = self._run
        self._observed = run.plugins.hook.neatgym_generation_end.get_hookimpls()
        self._finish = weakref.finalize(self, _finish, run)
        if run.folder is not None:
            _open[run.folder.resolve()] = self
        run.plugins.hook.neatgym_run_start(run=run)

    def _coming(self) -> tuple[Candidates, Candidates]:
        if self._asking is None:
            layout = self._run.setup.layout
            shown = candidates = self._run.ask(_scaling(self.settings, layout.inputs))
            if self._champions.is_due:
                others = candidates.genomes.take(np.arange(candidates.genomes.size - 1))
                shown = candidates._replace(genomes=Genomes.join([others, self._champions.current.genome]))
            self._asking, self._networks = (candidates, shown), shown.networks(layout)
        return self._asking


def _scaling(settings: EvolutionSettings, inputs: int) -> np.ndarray | None:
    offset, scale = settings.input_offset, settings.input_scale
    if offset is None and scale is None:
        return None
    if len(offset or scale or ()) != inputs or len(scale or offset or ()) != inputs:
        raise NeatgymError(f"input_offset and input_scale need {inputs} numbers each, one an input")
    return np.array([offset or [0.0] * inputs, scale or [1.0] * inputs])


def _finish(run: Run) -> Result | None:
    run.over = True
    with run.closing:
        if not run.history:
            return None
        result = run.result(run.champions.current, 0, [], has_goal=False)
        run.plugins.hook.neatgym_run_end(run=run, result=result)
    return result
