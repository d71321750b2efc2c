"""A genome as text."""

from collections.abc import Iterator

from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.interface import Interface


def gene_lines(genome: Genomes, layout: Layout, interface: Interface) -> Iterator[str]:
    """Every node and link, those that the outputs don't depend on included."""

    def name(node: int) -> str:
        if node < 0:
            return f"parameter {-node}"
        if node < layout.inputs:
            return interface.input_names[node] if interface.input_names else f"input {node}"
        if node == layout.inputs:
            return "bias"
        if node >= layout.first_hidden:
            return f"node {node}"
        output = node - layout.inputs - 1
        return (
            names[output] if (names := interface.output_names) and output < len(names) else f"output {output}"
        )

    yield "Nodes:"
    functions = (layout.neurons.names(genome.nodes, kind) for kind in ("activation", "aggregation"))
    for node, activation, aggregation in zip(genome.nodes["id"].tolist(), *functions, strict=True):
        yield f"  {name(node)}: {activation} of the {aggregation}"
    yield "Links:"
    for innovation, source, target, weight, enabled in genome.links.tolist():
        yield (
            f"  {name(source)} -> {name(target)}: weight {weight:.4g}, innovation {innovation}"
            + ", disabled" * (not enabled)
        )
