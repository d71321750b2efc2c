import neatgym
from neatgym_example.fitness import worst
from neatgym_example.mutation import Shortcut
from neatgym_example.search import HillClimber
from neatgym_example.selection import Duel
from neatgym_example.task import MAJORITY
from neatgym_example.weights import SelfAdaptive


@neatgym.hookimpl
def neatgym_register(registry: neatgym.Registry) -> None:
    registry.selection("duel", Duel)
    registry.weights("self-adaptive", SelfAdaptive)
    registry.mutation("shortcut", Shortcut)
    registry.search("hill-climber", HillClimber)
    registry.fitness("worst", worst)
    registry.task("majority", MAJORITY)
