"""The network as a Graphviz graph."""

from neatgym.networks.policy import Policy
from neatgym.output.exporting.circuit import Circuit
from neatgym.output.exporting.drawing import link_colour
from neatgym.output.exporting.names import unit_names


def graph_text(policy: Policy) -> str:
    circuit = Circuit.of(policy)
    names, sensors = unit_names(policy, circuit), range(1 + len(circuit.sensors))
    outputs = [unit for module in circuit.modules for unit in module]
    lines = ["rankdir=LR"]
    lines += [f"n{unit} [shape=box, label={_quoted(names[unit])}]" for unit in sensors]
    lines += [
        f"n{one.unit} [label={_quoted(f'{names[one.unit]} ({circuit.label(one)})')}]"
        for one in circuit.neurons
    ]
    for rank, units in {"source": sensors, "sink": outputs}.items():
        lines.append(f"{{rank={rank}; {'; '.join(f'n{unit}' for unit in units)}}}")
    for neuron in circuit.neurons:
        for source, weight in neuron.links:
            delay = ", style=dashed, constraint=false" * neuron.is_delayed(source)
            lines.append(
                f'n{source} -> n{neuron.unit} [label="{weight:.4g}", color="{link_colour(weight)}"{delay}]'
            )
    return "digraph policy {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(label: str) -> str:
    """Graphviz reads backslash escapes and HTML entities within a label."""
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
