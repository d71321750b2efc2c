"""The strategies and tasks that ship with neatgym. They are found and registered as any plugin is."""

import neatgym
from neatgym_plugins import activations, aggregations, defaults, progress, published, reports
from neatgym_plugins.fitness.gruau import Gruau
from neatgym_plugins.fitness.guided import Guided
from neatgym_plugins.fitness.mario import Mario
from neatgym_plugins.fitness.novelty import Novelty
from neatgym_plugins.fitness.objectives import Objectives
from neatgym_plugins.fitness.reward import Reward
from neatgym_plugins.mutations.modules import Duplication
from neatgym_plugins.mutations.pruning import Pruning
from neatgym_plugins.mutations.sensors import Sensors
from neatgym_plugins.search import map_elites
from neatgym_plugins.search.cma import Cma
from neatgym_plugins.search.es import Es
from neatgym_plugins.search.gp import ProgramSearch
from neatgym_plugins.selection import nsga2
from neatgym_plugins.selection.frontier import Frontier
from neatgym_plugins.selection.species import Species
from neatgym_plugins.selection.species_2002 import Species2002
from neatgym_plugins.selection.tournament import Tournament
from neatgym_plugins.selection.truncation import Truncation
from neatgym_plugins.tasks import mario, maze, mspacman, mspacman_gp, poles, xor
from neatgym_plugins.weights.cppn import Cppn
from neatgym_plugins.weights.gp import GeneticProgram
from neatgym_plugins.weights.hebb import Hebb
from neatgym_plugins.weights.mend import Mend
from neatgym_plugins.weights.neat import Neat
from neatgym_plugins.weights.neat_2002 import Neat2002


@neatgym.hookimpl
def neatgym_register(registry: neatgym.Registry) -> None:
    activations.register(registry)
    aggregations.register(registry)

    registry.search("genetic", neatgym.GeneticSearch)
    registry.search("map-elites", map_elites.MapElites)
    registry.search("cma", Cma)
    registry.search("es", Es)
    registry.search("gp", ProgramSearch)

    registry.mutation("prune", Pruning)
    registry.mutation("duplicate", Duplication)
    registry.mutation("sensors", Sensors)
    registry.mutation("neat", neatgym.NeatMutation)
    registry.mutation("neat-2002", published.Mutation2002)

    registry.selection("species", Species)
    registry.selection("species-2002", Species2002)
    registry.selection("tournament", Tournament)
    registry.selection("truncation", Truncation)
    registry.selection("frontier", Frontier)
    registry.selection("nsga2", nsga2.Nsga2)

    registry.weights("neat", Neat)
    registry.weights("neat-2002", Neat2002)
    registry.weights("hebb", Hebb)
    registry.weights("mend", Mend)
    registry.weights("gp", GeneticProgram)
    registry.weights("cppn", Cppn)
    registry.weights("cma", Cma)
    registry.weights("es", Es)

    registry.fitness("reward", Reward)
    registry.fitness("guided", Guided)
    registry.fitness("gruau", Gruau)
    registry.fitness("mario", Mario)
    registry.fitness("objectives", Objectives)
    registry.fitness("novelty", Novelty)
    registry.fitness("xor-2002", published.xor_fitness)

    registry.task("cartpole", poles.CARTPOLE)
    registry.task("cartpole-paper", poles.CARTPOLE_PAPER)
    registry.task("double-pole", poles.DOUBLE_POLE)
    registry.task("double-pole-no-velocity", poles.DOUBLE_POLE_NO_VELOCITY)
    registry.task("double-pole-ctrnn", poles.DOUBLE_POLE_CTRNN)
    registry.task("mario", mario.MARIO)
    registry.task("mario-general", mario.MARIO_GENERAL)
    registry.task("mario-slides", mario.MARIO_SLIDES)
    registry.task("maze", maze.MAZE)
    registry.task("mspacman", mspacman.MSPACMAN)
    registry.task("mspacman-gp", mspacman_gp.MSPACMAN_GP)
    registry.task("mspacman-wide", mspacman.MSPACMAN_WIDE)
    registry.task("mspacman-deep", mspacman.MSPACMAN_DEEP)
    registry.task("mspacman-modules", mspacman.MSPACMAN_MODULES)
    registry.task("mspacman-paper", mspacman.MSPACMAN_PAPER)
    registry.task("xor", xor.XOR)
    registry.task("xor-spiking", xor.XOR_SPIKING)

    registry.preset("neat-2002", published.NEAT_2002)

    for observer in (defaults, nsga2, map_elites, progress, reports):
        registry.observer(observer)
