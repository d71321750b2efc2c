"""A mutation that adds a detector: a node that recognises one moment of an episode by a few inputs.

It then reverses some two-way choices. Before that moment it changes nothing.
"""

import numpy as np

from neatgym import LINK, NODE, UNNUMBERED, Genomes, Layout, gene_for

_MOST_INPUTS = 6
_MEAN_STEPS = 2.5
_MEAN_EXTRA_OUTPUTS = 1.0
_LEAST_GAP = 1e-6


def with_detector(
    genome: Genomes,
    layout: Layout,
    node_id: int,
    switches: np.ndarray,
    inputs: np.ndarray,
    drives: np.ndarray,
    moment: int,
    rng: np.random.Generator,
) -> Genomes | None:
    """`genome` with a detector for the step `moment`, or None if that looks too much like an earlier one.

    `switches` are the outputs that act by their sign. `inputs` and `drives` have a row for each step of the
    genome's episode; a drive is the weighted sum that an output received.
    """
    count = min(len(switches), 1 + rng.poisson(_MEAN_EXTRA_OUTPUTS))
    outputs = rng.choice(switches, count, replace=False)
    on = drives[moment, outputs] > 0
    # Where all these outputs already stand as the detector would set them, it may fire too.
    earlier = inputs[:moment][((drives[:moment, outputs] > 0) == on).any(axis=1)]
    for end in dict.fromkeys((moment + rng.geometric(1 / _MEAN_STEPS), moment + 1)):
        if (pattern := _separate(inputs[moment:end], earlier, rng)) is not None:
            strength = 1 + np.abs(drives[moment:end, outputs]).max(axis=0)
            targets = layout.inputs + 1 + outputs
            return _with_node(genome, layout, node_id, pattern, targets, np.where(on, -strength, strength))
    return None


def _separate(wanted: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Weights for a few inputs, and last a bias, that give 1 or more on `wanted` and 0 or less on others."""
    if len(others) == 0:
        return None
    weights, signs = np.zeros(wanted.shape[1]), np.array([1.0, -1.0])[:, None, None]
    for _ in range(_MOST_INPUTS):
        floors = ((wanted @ weights)[:, None] + signs * wanted).min(axis=1, keepdims=True)
        confused = ((others @ weights)[:, None] + signs * others > floors - _LEAST_GAP).sum(axis=1)
        # The noise gives different detectors for one moment, which then differ in what else they fire on.
        costs = np.where(weights == 0, (confused + 0.5) * rng.uniform(1, 2, confused.shape), np.inf)
        sign, index = np.unravel_index(costs.argmin(), costs.shape)
        weights[index] = signs[sign, 0, 0]
        floor, ceiling = (wanted @ weights).min(), (others @ weights).max()
        if floor - ceiling >= _LEAST_GAP:
            return np.append(weights, -ceiling) / (floor - ceiling)
    return None


def _with_node(
    genome: Genomes,
    layout: Layout,
    node_id: int,
    pattern: np.ndarray,
    targets: np.ndarray,
    strengths: np.ndarray,
) -> Genomes:
    sources = np.flatnonzero(pattern)
    genes: list[tuple] = [(UNNUMBERED, source, node_id, pattern[source], True) for source in sources]
    genes += [(UNNUMBERED, node_id, *link, True) for link in zip(targets, strengths, strict=True)]
    x, y = layout.sensor_positions[sources].mean(axis=0)
    # Halfway to the outputs, which lie along y = 1.
    node = node_id, 0.5, x, (y + 1) / 2, gene_for("relu"), gene_for("sum", "aggregation")
    return genome.with_genes(
        np.zeros(len(genes), int), np.array(genes, LINK), np.zeros(1, int), np.array([node], NODE)
    )
