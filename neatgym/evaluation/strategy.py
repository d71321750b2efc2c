"""What every kind of strategy shares: typed options, the run that it serves, and saved state."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from neatgym.core.settings import EvolutionSettings, Model
from neatgym.core.state import State
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.activation import Plasticity
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy
from neatgym.networks.policy_file import Origin
from neatgym.networks.ports import Ports
from neatgym.rollouts.recorders import Recorder
from neatgym.rollouts.runner import Runner


class Setup(NamedTuple):
    """The run that a strategy serves, which it finds in `self.setup`."""

    settings: EvolutionSettings
    """The run's settings."""
    layout: Layout
    """The `Layout` of its nodes."""
    interface: Interface | None = None
    """Its `Interface`. There is none under `Evolution`: see `made_interface`."""
    runner: Runner | None = None
    """What plays the episodes. There is none under `Evolution`, where the caller scores the networks."""
    origin: Origin = Origin()
    ports: Ports | None = None
    """The inputs and outputs, where there is no env."""
    make_interface: Callable[[], Interface] | None = None

    def made_interface(self) -> Interface:
        """The `Interface`, which under `Evolution` is made only when something needs it."""
        if self.interface is not None:
            return self.interface
        assert self.make_interface is not None
        return self.make_interface()

    def policy(
        self,
        genome: Genomes,
        plasticity: Plasticity | None = None,
        formula: str | None = None,
        scaling: np.ndarray | None = None,
    ) -> Policy:
        """One of the run's genomes, ready to act and to be saved."""
        return Policy(
            genome, self.layout, self.made_interface().scaled(scaling), plasticity, formula, self.origin
        )

    @property
    def has_task(self) -> bool:
        """Whether the run plays episodes itself. It doesn't under `Evolution`."""
        return self.runner is not None

    @property
    def has_env(self) -> bool:
        """Whether those are an environment's, whose steps have an order as a data set's rows have not."""
        return self.runner is not None and self.runner.instances is not None

    @property
    def deterministic(self) -> bool:
        """Whether there is a task whose seed makes no difference."""
        return bool(getattr(self.settings, "deterministic", False))


class Strategy(Model):
    """The base of `Search`, `Selection`, `Weights`, `Mutation` and `Fitness`. Its fields are its options.

    A number that it declares as a `ClassVar` is a constant, which only a subclass can change.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Run settings that suit this strategy. The task's and the user's own override them."""

    _state: State = PrivateAttr(default_factory=dict)
    _setup: Setup = PrivateAttr()

    @classmethod
    def constants(cls) -> dict[str, float]:
        names = cls.__class_vars__ - cls.model_fields.keys()
        values: dict[str, Any] = {name: getattr(cls, name, None) for name in names}
        return {name: value for name, value in values.items() if type(value) in (int, float)}

    @model_validator(mode="before")
    @classmethod
    def _refuse_constants(cls, options: Any) -> Any:
        if isinstance(options, Mapping) and not options.keys() <= cls.model_fields.keys():
            for name in sorted(options.keys() & cls.constants().keys()):
                raise ValueError(
                    f"{name} is no option, but always {getattr(cls, name)}. Leave it out, or set it in a "
                    f"subclass of {cls.__module__}.{cls.__name__}"
                )
        return options

    @property
    def state(self) -> State:
        """A dict for all that must outlive a generation. The checkpoint saves it for `resume`."""
        return self._private("_state")

    @property
    def setup(self) -> Setup:
        """The run that it serves, as a `Setup`."""
        return self._private("_setup")

    def _private(self, name: str) -> Any:
        # Pydantic's own look-up of a private attribute costs as much as breeding ten genomes.
        return self.__pydantic_private__[name]  # type: ignore[index]

    def serving(self, setup: Setup) -> Self:
        """Join a run. That is done for you, but for a strategy that you make yourself as a part of yours."""
        self._setup = setup
        self.check()
        return self

    def check(self) -> None:
        """Called before the run. Raise `NeatgymError` with the reason if `self.setup` can't be served."""

    def recorders(self) -> Mapping[str, Recorder]:
        """What to record of the coming generation's episodes, by its name in `Evaluation.records`."""
        return {}

    def save(self) -> State:
        """What the checkpoint keeps of it: by default, `state`."""
        return self.state

    def load(self, saved: Mapping[str, Any]) -> None:
        """Take back what `save` gave. Override it to check that, and raise `ValueError` with the fault."""
        self._state = dict(saved)

    def migrate(self, checkpoint: Mapping[str, Any], own: State) -> State:
        """Its state in a checkpoint of format 1, which held some strategies' state beside their `own`."""
        return own
