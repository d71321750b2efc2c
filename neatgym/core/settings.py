"""Every setting, typed and described. The names are the same as keywords, as `--set` keys and in TOML."""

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
"""The type of an option that names an activation. Plugins add names, so it is checked as a run starts."""
Substeps = Annotated[int, Field(ge=1, le=10_000)]
TimeStep = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
"""The type of an option that is a number from 0 to 1."""
Positive = Annotated[float, Field(gt=0)]
"""The type of an option that is a number above 0."""
_Rate = Annotated[float, Field(ge=0, le=100)]
_Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Count = Annotated[int, Field(ge=1, lt=2**62)]


class Model(BaseModel):
    """Typed fields that refuse unknown names and numbers that aren't finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Structure(Model):
    """The setting `structure`: how networks start and grow. The mutation plugins add further keys."""

    model_config = ConfigDict(extra="allow")

    hidden: list[Annotated[int, Field(ge=1, le=100_000)]] = Field([], max_length=100)
    """The sizes of the fully connected hidden layers that networks start with."""
    bias: bool = True
    """Whether networks have a constant input of 1, from which a link acts as a neuron's bias."""
    start_links: Annotated[int, Field(ge=0)] | None = None
    """Each first genome gets this many of the possible links, at random. Unset, it gets all of them."""
    restart_hidden: Annotated[int, Field(ge=0, le=1000)] = 8
    """The size of the hidden layer in genomes that restart, since a stalled search often needs one.

    There is no such layer if you set `hidden`, `start_links`, `fixed`, `prune` or `sensors`. It shrinks to
    keep the restarted genomes within a million genes in all.
    """
    activations: list[ActivationName] = Field(["algebraic"], min_length=1)
    """The activation functions that nodes may have. New nodes get the first."""
    aggregations: list[str] = Field(["sum"], min_length=1)
    """The ways in which a node may combine its weighted inputs. New nodes get the first."""
    neuron: str = "static"
    """The kind of neuron: `static`, `delayed`, `ctrnn`, `izhikevich` or `neat-python-ctrnn`."""
    time_step: TimeStep | None = None
    """The time that a continuous-time or spiking neuron advances in one substep. Unset, `neuron` decides."""
    substeps: Substeps | None = None
    """How often the neurons are updated for each observation. Unset, `neuron` decides."""
    fixed: bool = False
    """Turns structural mutation off, so that only the weights evolve."""
    add_link: _Rate = 0.7
    """The mean number of links that a child gains."""
    add_node: _Rate = 0.12
    """The mean number of nodes that a child gains. Each splits one of its links in two."""
    remove_link: Share = 0.015
    """The mean number of links that a child loses, for each link that it has beyond a first genome's.

    Removal thus keeps up with growth, and unused genes can't pile up.
    """
    remove_node: Share = 0.01
    """The same for nodes. Only nodes that mutation added are removed."""
    toggle_link: _Rate = 0.01
    """The mean number of a child's links that are switched on or off."""
    change_activation: _Rate = 0.1
    """The mean number of a child's nodes that draw anew from `activations`, if that lists several.

    The same rate applies to `aggregations`.
    """
    new_weight: Positive = 0.7
    """A new link's weight is uniform within ± this."""
    link_share: Share | None = None
    """Replaces `add_link`: a child gains this share of the links that it lacks, rounded up."""
    split_share: Share | None = None
    """Replaces `add_node`: this share of a child's enabled links is split, rounded up."""
    max_links: Annotated[int, Field(ge=1, le=MAX_GENES)] = 100_000
    """The most links in a genome.

    With `link_share` or `split_share`, which grow genomes exponentially, the default is 1,000.
    """
    modules: Annotated[int, Field(ge=1, le=16)] = 1
    """How many modules a network has: sets of outputs, of which it picks one to act at each step.

    Each has one more output, its preference neuron, and the module whose preference is highest acts.
    """

    @model_validator(mode="after")
    def _cap_exponential_growth(self) -> Self:
        if (self.link_share or self.split_share) and "max_links" not in self.model_fields_set:
            self.max_links = _MOST_LINKS_UNDER_SHARES
        return self


class EvolutionSettings(Model):
    """What evolution needs, whatever scores the networks."""

    seed: Annotated[int, Field(ge=0, lt=2**63)]
    """Fixes the whole run, on every route and for any number of workers.

    Unset, a random one is drawn and saved.
    """
    population: Annotated[int, Field(ge=2, le=MAX_POPULATION)] = 48
    """The number of genomes in a generation."""
    recurrent: bool = False
    """Gives networks memory: each neuron starts with a link to itself, and new links may close loops.

    Only a link that closes a loop carries the last step's value.
    """
    structure: Structure = Field(default_factory=Structure)
    """How networks start and grow. Its keys are listed under Networks."""
    search: dict[str, Any] | None = {"name": "genetic"}
    """The strategy that proposes each generation's networks.

    It is unset in a run whose `weights` name a whole search, such as `cma`.
    """
    selection: dict[str, Any] | None = {"name": "species"}
    """The strategy that picks who survives and who mates. Only the search `genetic` has one."""
    weights: dict[str, Any] | None = {"name": "neat"}
    """The strategy that sets the links' weights. The searches `es` and `cma` set their own."""
    mutations: list[str] = ["neat"]
    """The operators that change a child's structure, in order. Some keys of `structure` add further ones."""
    input_offset: list[float] | None = None
    """One number for each input, which is subtracted from it.

    Unset, it is measured, or 0 if you give `input_scale`.
    """
    input_scale: list[Positive] | None = None
    """One number for each input, by which it is then divided. Unset, it is measured."""
    progress: bool = Field(False, exclude=True)


class Settings(EvolutionSettings):
    """The settings of a run on a task."""

    task: str
    """A name from `neatgym list`, a Gymnasium id, or `module:id` for an id that a module registers."""
    start_from: str | None = None
    """A policy file or a run's folder. The first generation is that policy and variations of it."""
    generations: Count | None = None
    """The run stops after this many, counted from its start.

    Unset, the limit is 1,000, or there is none if you give `minutes`.
    """
    minutes: Positive | None = None
    """The run stops after this long, counted from its start."""
    target: float | None = None
    """The mean return that counts as solved. Unset, the task's own test decides."""
    stop_when_solved: bool = True
    """Whether the run ends as soon as the task is solved."""
    progress: bool = Field(True, exclude=True)
    """Whether progress is shown, on stderr or in a notebook. It is off under `Evolution`, and never saved."""
    watch: bool = Field(False, exclude=True)
    """Opens a window in which the champion plays while training goes on. It is never saved."""
    episodes: _Episodes | None = None
    """How many episodes a genome plays in a generation. All play the same seeds, new in each generation.

    Unset, it starts at 1 and rises with the noise.
    """
    racing: bool = True
    """Saves episodes by successive halving.

    All genomes play a quarter of the `episodes`, the better half plays on to half of them, and the better
    half of those plays the rest.
    """
    deterministic: bool = False
    """Your promise that the episode's seed makes no difference.

    Elites then aren't played again, nothing is validated, and the replay tree is allowed.
    """
    max_steps: Count | None = None
    """Cuts episodes off after this many steps, in place of every `TimeLimit` wrapper's limit.

    Unset, the environment's own limit holds, or 10,000 if it has none.
    """
    validation_episodes: _Episodes = 20
    """The number of fixed seeds on which a challenger is compared with the champion."""
    test_episodes: Annotated[int, Field(ge=0, le=MAX_EPISODES)] | None = None
    """The number of fresh seeds on which the final champion is scored.

    Unset, it is as many as cost 5% of the run's steps, from 20 to 10,000. A `deterministic` task plays one.
    """
    finalists: Annotated[int, Field(ge=1, le=100)] = 3
    """How many of the latest champions play the real environment.

    The newest wins, unless an earlier one leads it by two standard errors.
    """
    final_episodes: _Episodes = 10
    """How many episodes each of the `finalists` plays."""
    final_share: Annotated[float, Field(ge=0, lt=1)] = 0.15
    """The share of `minutes` that is kept for the `finalists` and the test.

    Both play fewer episodes if time runs out.
    """
    per_row: bool = False
    """For an observation with a row for each action: one network scores each row, and the best row wins.

    A row whose action is masked can't win.
    """
    nearness: Positive | None = None
    """A number k that makes near things count for more than far ones.

    Each input with bounds from 0 to more than 1 is taken as a distance d, and enters as 2k / (k + d).
    """
    route: Literal["auto", "plain"] = "auto"
    """`auto` picks the fastest back end. `plain` calls the environment's own `step`, whatever it offers."""
    tree_megabytes: Annotated[float, Field(gt=0, le=1e6)] = 800.0
    """The memory that the replay tree may use."""
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    """How many episodes are played at once: by threads on the fused and tree routes, or else by processes.

    Unset, there is one for each core, but `evolve` uses only the caller's process.
    """
    cluster: str | None = Field(None, min_length=1, exclude=True)
    """The address of a Dask scheduler, whose workers play the episodes.

    It is never saved, so that no file decides where a run connects.
    """
    env: dict[str, Any] = {}
    """Keywords for the environment, as `gymnasium.make` takes them."""
    fitness: dict[str, Any] = {"name": "reward"}
    """The strategy that turns a genome's episodes into its score."""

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
    if not detail["loc"]:
        return f"bad settings: {detail['msg'].replace('Value error, ', prefix)}"
    return f"bad setting {name} = {detail['input']!r:.80}: {detail['msg']}"


def _names(model: type[BaseModel]) -> list[str]:
    names = list(model.model_fields)
    if "structure" in names:
        names += [f"structure.{name}" for name in Structure.model_fields]
    return names
