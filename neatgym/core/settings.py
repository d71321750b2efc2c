"""Every setting, typed. The names are the same as keywords, as `--set` keys and in TOML."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from neatgym.core.errors import NeatgymError, unknown

MAX_POPULATION = 1_000_000
MAX_INPUTS = 1_000_000
MAX_EPISODES = 100_000
MAX_EPISODES_A_GENERATION = 50_000_000
MAX_GENES = 100_000_000
"""In the whole first generation."""
_MOST_LINKS_UNDER_SHARES = 1000

ActivationName = str
"""Plugins register them, so a name is checked when the run starts."""
Substeps = Annotated[int, Field(ge=1, le=10_000)]
TimeStep = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
_Rate = Annotated[float, Field(ge=0, le=100)]
_Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Count = Annotated[int, Field(ge=1, lt=2**62)]


class Model(BaseModel):
    """Typed fields that refuse unknown names and numbers that aren't finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Structure(Model):
    """How networks start and grow. A rate is the mean number of such mutations in a child.

    Further keys are the fields of the mutation plugins.
    """

    model_config = ConfigDict(extra="allow")

    hidden: list[Annotated[int, Field(ge=1, le=100_000)]] = Field([], max_length=100)
    bias: bool = True
    start_links: Annotated[int, Field(ge=0)] | None = None
    restart_hidden: Annotated[int, Field(ge=0, le=1000)] = 8
    activations: list[ActivationName] = Field(["algebraic"], min_length=1)
    aggregations: list[str] = Field(["sum"], min_length=1)
    neuron: str = "static"
    time_step: TimeStep | None = None
    substeps: Substeps | None = None
    fixed: bool = False
    add_link: _Rate = 0.7
    add_node: _Rate = 0.12
    remove_link: Share = 0.015
    remove_node: Share = 0.01
    toggle_link: _Rate = 0.01
    change_activation: _Rate = 0.1
    new_weight: Positive = 0.7
    link_share: Share | None = None
    split_share: Share | None = None
    max_links: Annotated[int, Field(ge=1, le=MAX_GENES)] = 100_000
    modules: Annotated[int, Field(ge=1, le=16)] = 1

    @model_validator(mode="after")
    def _cap_exponential_growth(self) -> Self:
        if (self.link_share or self.split_share) and "max_links" not in self.model_fields_set:
            self.max_links = _MOST_LINKS_UNDER_SHARES
        return self


class EvolutionSettings(Model):
    """What evolution needs, whatever scores the networks."""

    seed: Annotated[int, Field(ge=0, lt=2**63)]
    population: Annotated[int, Field(ge=2, le=MAX_POPULATION)] = 48
    recurrent: bool = False
    structure: Structure = Field(default_factory=Structure)
    search: dict[str, Any] | None = {"name": "genetic"}
    """None if the weights bring their own."""
    selection: dict[str, Any] | None = {"name": "species"}
    weights: dict[str, Any] | None = {"name": "neat"}
    """None, as is the selection, under a search that has no such part."""
    mutations: list[str] = ["neat"]
    input_offset: list[float] | None = None
    input_scale: list[Positive] | None = None
    progress: bool = Field(False, exclude=True)


class Settings(EvolutionSettings):
    """A whole run's settings. docs/settings.md explains each."""

    task: str
    start_from: str | None = None
    generations: Count | None = None
    minutes: Positive | None = None
    target: float | None = None
    stop_when_solved: bool = True
    progress: bool = Field(True, exclude=True)
    watch: bool = Field(False, exclude=True)
    episodes: _Episodes | None = None
    racing: bool = True
    deterministic: bool = False
    max_steps: Count | None = None
    validation_episodes: _Episodes = 20
    test_episodes: Annotated[int, Field(ge=0, le=MAX_EPISODES)] | None = None
    finalists: Annotated[int, Field(ge=1, le=100)] = 3
    final_episodes: _Episodes = 10
    final_share: Annotated[float, Field(ge=0, lt=1)] = 0.15
    per_row: bool = False
    nearness: Positive | None = None
    route: Literal["auto", "plain"] = "auto"
    tree_megabytes: Annotated[float, Field(gt=0, le=1e6)] = 800.0
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    cluster: str | None = Field(None, min_length=1, exclude=True)
    """Never saved: a file must not decide where the next run connects."""
    env: dict[str, Any] = {}
    fitness: dict[str, Any] = {"name": "reward"}

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.population * (self.episodes or 1) > MAX_EPISODES_A_GENERATION:
            raise ValueError(
                f"{self.population:,} genomes of {self.episodes:,} episodes each pass the limit of "
                f"{MAX_EPISODES_A_GENERATION:,} episodes a generation: lower population or episodes"
            )
        return self


M = TypeVar("M", bound=BaseModel)


def validated[M: BaseModel](model: type[M], values: Mapping[str, Any], prefix: str = "") -> M:
    """`values` as a `model`, or an error that names each bad setting."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [_problem(model, detail, prefix) for detail in error.errors()[:5]]
        raise NeatgymError("; ".join(problems)) from None


def _problem(model: type[BaseModel], detail: Any, prefix: str) -> str:
    name = prefix + ".".join(map(str, detail["loc"]))
    if detail["type"] == "extra_forbidden":
        return unknown("setting", name, (prefix + known for known in _names(model)))
    if detail["type"] == "missing":
        return f"the setting {name} is needed"
    if not name:
        return f"bad settings: {detail['msg'].removeprefix('Value error, ')}"
    return f"bad setting {name.rstrip('.')} = {detail['input']!r:.80}: {detail['msg']}"


def _names(model: type[BaseModel]) -> list[str]:
    names = list(model.model_fields)
    if "structure" in names:
        names += [f"structure.{name}" for name in Structure.model_fields]
    return names
