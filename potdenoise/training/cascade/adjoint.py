"""The gradient of `kernel.run_stage`, fused likewise. A test holds it equal to autograd's."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import fold_border, mirror_border
from potdenoise.filters.cascade.panels import (
    Covered,
    panel_count,
    place_windows,
    read_windows,
    subtract_windows,
)
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import LANES, PANEL, VECTORS, multiply, panel
from potdenoise.training.cascade.outer_products import add_outer_products


@kernel
def run_adjoint(
    weights: tuple[Array, ...],
    floor: Array,
    stride: int,
    covered: Covered,
    estimate: Array,
    level: Array,
    kept: Array,
    pull: Array,
    slopes: tuple[Array, ...],
    bias_slopes: Array,
    result: Array,
) -> None:
    """Carry `pull`, a loss's slope against -Σ S (d z), back through the stage.

    `weights` are J, Wᵀ, Vᵀ, Sᵀ and V, and `kept` is what `run_stage` left. The slope against the
    estimate is added to `result`. The *negative* slopes against J, W, Vᵀ and S are added to
    `slopes`, as `add_outer_products` lays them out, and those against b to `bias_slopes`
    (filters, PANEL), still to be summed along the panel.
    """
    analysis, pooling, spread, synthesis, forward_spread = weights
    filters, experts = len(floor), len(spread)
    mirror_border(estimate, covered[0], covered[1])

    read, written = panel(len(analysis)), panel(synthesis.shape[1])
    padded = len(slopes[0]) * PANEL
    # A name that starts with `by` is the negative slope against that quantity.
    by_response, by_shrinkage, scratch = panel(padded), panel(padded), panel(padded)
    by_energy, levels, turned = panel(experts), panel(2), panel(PANEL)
    spare = np.empty((max(len(read), len(written), experts), PANEL), analysis.dtype)
    corners, carried = np.empty((VECTORS, 2), np.int64), np.zeros(len(read), np.float32)
    reached = result[: len(read) // (4 * stride**2)]
    start = (reached, reached, np.float32(0))
    for index in range(panel_count(covered, stride)):
        filled = place_windows(covered, stride, index, level, corners, levels)
        responses, gamma = kept[index, :filters], kept[index, filters:]
        read_windows(pull, corners, filled, stride, 0, written)
        for row in range(len(written) if filled < VECTORS else 0):
            for column in range(filled * LANES, PANEL):
                written[row, column] = 0

        multiply(synthesis, written, by_response)
        multiply(forward_spread, gamma, scratch)
        for row in range(filters):
            constant = floor[row]
            for column in range(PANEL):
                response, by_removed = responses[row, column], by_response[row, column]
                shrinkage = scratch[row, column] + constant
                scratch[row, column] = shrinkage * response
                by_response[row, column] = by_removed * shrinkage
                by_shrinkage[row, column] = by_removed * response
        add_outer_products(written, scratch, slopes[3], spare, turned)
        add_outer_products(gamma, by_shrinkage, slopes[2], spare, turned)

        multiply(spread, by_shrinkage[:filters], by_energy)
        for row in range(experts):
            for column in range(PANEL):
                by_energy[row, column] *= -(gamma[row, column] ** 2) / levels[0, column]
        multiply(pooling, by_energy, scratch)
        for row in range(filters):
            for column in range(PANEL):
                response = responses[row, column]
                total = by_response[row, column] + (response + response) * scratch[row, column]
                by_response[row, column] = total
                bias_slopes[row, column] += total * levels[1, column]
                scratch[row, column] = response * response
        add_outer_products(by_energy, scratch, slopes[1], spare, turned)

        read_windows(estimate, corners, filled, stride, 0, read)
        add_outer_products(read, by_response, slopes[0], spare, turned)
        multiply(analysis, by_response[:filters], read)
        subtract_windows(start, read, carried, corners, filled, stride, reached)
    fold_border(result)
