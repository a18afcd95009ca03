"""The iterated Wiener filter (equations 10 to 12), for a panel of windows at a time.

Each iteration bounds the experts' energy by a quadratic ½ Σⱼ dⱼzⱼ² that touches it at the current
estimate, and descends that bound by conjugate gradients, so the posterior energy never rises.

The estimate is x = y + Sc, with responses z = Jᵀy + Rc, in coordinates c where the noise has the
precision Q. Equation 12 is then (Q + RᵀDR) c = -RᵀD Jᵀy. Where it can, and D differs
sharply from filter to filter, a model takes the responses as its coordinates, so that R = I.
Otherwise it whitens the noise, so that Q = I.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.pot.experts import Experts
from potdenoise.filters.pot.windows import Solver
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import PANEL, multiply, panel

# Independent experts reach their least error about where they converge. Pooled or overlapping ones
# go on to flatten texture, which their prior finds the likeliest of all, so they are stopped early.
ITERATIONS, EARLY_STOP = 7, 3
GRADIENT_STEPS, MOST_GRADIENT_STEPS = 3, 12
# For β < 2 the bound's curvature is infinite at z = 0, so |z|² gets this many noise variances more.
SMOOTHING = 1e-3

IDENTITY = np.empty((0, 0))
ONE, HALF, TINY = np.float32(1), np.float32(0.5), np.float32(1e-30)


class Posterior(NamedTuple):
    """Equation 10 as float32 matrices. Responses are in deviations of their own noise."""

    analysis: Array  # Jᵀ (experts, pixels)
    synthesis: Array  # S (pixels, coordinates)
    precision: Array  # Q (coordinates, coordinates), or IDENTITY
    precision_diagonal: Array  # (coordinates,)
    to_responses: Array  # R (experts, coordinates), or IDENTITY
    from_responses: Array  # Rᵀ
    from_responses_squared: Array  # takes d to the diagonal of RᵀDR
    pooling: Array  # W, or IDENTITY
    unpooling: Array  # Wᵀ
    gains: Array  # (experts,) from |z|^β in those units to the model's
    alpha: Array  # (experts,)


def iterated_wiener(
    experts: Experts, covariance: Array, iterations: int | None = None, steps: int | None = None
) -> Solver:
    """The filter for `experts` over pixels and noise of a positive definite `covariance`."""
    posterior = _posterior(experts, covariance)
    usual_iterations, usual_steps = _schedule(posterior)
    iterations = usual_iterations if iterations is None else iterations
    return partial(_solve, posterior, np.float32(experts.beta), iterations, steps or usual_steps)


def _schedule(posterior: Posterior) -> tuple[int, int]:
    """How many iterations, and how many steps of conjugate gradients in each."""
    if len(posterior.pooling):
        return EARLY_STOP, GRADIENT_STEPS
    if len(posterior.to_responses) == 0:
        return ITERATIONS, GRADIENT_STEPS
    # Here the preconditioner cannot follow single weights d, which range from 0 to gains times α.
    # Conjugate gradients need about the square root of the condition number.
    steps = round(float(np.median(posterior.gains * posterior.alpha)) ** 0.5)
    return EARLY_STOP, min(max(steps, GRADIENT_STEPS), MOST_GRADIENT_STEPS)


def _posterior(experts: Experts, covariance: Array) -> Posterior:
    root = np.linalg.cholesky(covariance)
    whitened = root.T @ experts.filters
    deviations = np.linalg.norm(whitened, axis=0)
    # Along these axes the prior is nearest to diagonal, which is what the preconditioner sees.
    strengths, axes = np.linalg.eigh(whitened @ whitened.T)
    axes = axes[:, strengths > 1e-13 * strengths[-1]]
    synthesis, responses = root @ axes, (whitened / deviations).T @ axes
    precision, diagonal = IDENTITY, np.ones(axes.shape[1])
    if len(diagonal) == len(deviations) and (experts.pooling is None or experts.beta < 2):
        inverse = np.linalg.inv(responses)
        synthesis, precision, responses = synthesis @ inverse, inverse.T @ inverse, IDENTITY
        diagonal = precision.diagonal()
    pooling = IDENTITY if experts.pooling is None else experts.pooling
    matrices = (
        (experts.filters / deviations).T,
        synthesis,
        precision,
        diagonal,
        responses,
        responses.T,
        responses.T**2,
        pooling,
        pooling.T,
        deviations**experts.beta,
        experts.alpha,
    )
    return Posterior(*(np.array(matrix, np.float32, order="C") for matrix in matrices))


@kernel
def _solve(
    posterior: Posterior,
    beta: np.float32,
    iterations: int,
    steps: int,
    windows: Array,
    levels: Array,
) -> None:
    experts, size = len(posterior.analysis), len(posterior.precision_diagonal)
    responses, weights, curvatures = panel(experts), panel(experts), panel(experts)
    wide, wider = panel(experts), panel(experts)
    change, residual, scaling, direction = panel(size), panel(size), panel(size), panel(size)
    narrow, narrower = panel(size), panel(size)
    length, progress, earlier = panel(1)[0], panel(1)[0], panel(1)[0]
    for index in range(len(windows)):
        multiply(posterior.analysis, windows[index], responses)
        weights.fill(0)
        change.fill(0)
        residual.fill(0)
        for _ in range(iterations):
            # Equation 11: γ, and from it the diagonal D of equation 12.
            _activities(responses, posterior.gains, beta, curvatures, wide)
            precisions = _apply(posterior.pooling, wide, wider)
            _expected_precisions(precisions, posterior.alpha)
            per_filter = _apply(posterior.unpooling, precisions, wide)
            _reweight(per_filter, curvatures, levels[index], responses, weights)
            shift = _apply(posterior.from_responses, per_filter, narrow)
            diagonal = _apply(posterior.from_responses_squared, weights, narrower)
            _restart(shift, diagonal, posterior.precision_diagonal, residual, scaling, direction)
            _dot(residual, direction, progress)
            # Equation 12, by conjugate gradients from the current estimate.
            for step in range(steps):
                movement = _apply(posterior.to_responses, direction, wide)
                _product(weights, movement, wider)
                prior = _apply(posterior.from_responses, wider, narrow)
                noise = _apply(posterior.precision, direction, narrower)
                _step_length(direction, prior, noise, progress, length)
                _advance(responses, movement, length)
                _advance(change, direction, length)
                progress, earlier = earlier, progress
                _update_residual(residual, prior, length, scaling, progress)
                if step + 1 < steps:
                    _turn(direction, residual, scaling, progress, earlier)
        multiply(posterior.synthesis, change, windows[index])


@kernel
def _apply(matrix: Array, source: Array, target: Array) -> Array:
    """`matrix` times `source`: in `target`, unless the matrix is IDENTITY."""
    if len(matrix) == 0:
        return source
    multiply(matrix, source, target)
    return target


@kernel
def _activities(
    responses: Array, gains: Array, beta: np.float32, curvatures: Array, activities: Array
) -> None:
    """|z|^β, and its derivative with respect to z²."""
    smoothing = np.float32(0 if beta == 2 else SMOOTHING)
    for row in range(len(responses)):
        gain = gains[row]
        for lane in range(PANEL):
            square = responses[row, lane] ** 2 + smoothing
            if beta == 2:
                ratio = gain
            elif beta == 1:
                ratio = gain / np.sqrt(square)
            else:
                ratio = gain * square ** (HALF * beta - ONE)
            activities[row, lane] = ratio * square
            curvatures[row, lane] = ratio * HALF * beta


@kernel
def _expected_precisions(pooled: Array, alpha: Array) -> None:
    """αγ, in place."""
    for row in range(len(pooled)):
        shape = alpha[row]
        for lane in range(PANEL):
            pooled[row, lane] = shape / (ONE + HALF * pooled[row, lane])


@kernel
def _reweight(
    precisions: Array, curvatures: Array, level: Array, responses: Array, weights: Array
) -> None:
    """Set the weights d, and replace `precisions` by what that adds to the gradient, Δd z.

    The noise's level multiplies d, since it would divide the rest of the energy.
    """
    for row in range(len(weights)):
        for lane in range(PANEL):
            weight = precisions[row, lane] * curvatures[row, lane] * level[lane]
            precisions[row, lane] = (weight - weights[row, lane]) * responses[row, lane]
            weights[row, lane] = weight


@kernel
def _restart(
    shift: Array, prior: Array, noise: Array, residual: Array, scaling: Array, direction: Array
) -> None:
    """The new residual, the inverse of the system's diagonal, and their product as a direction."""
    for row in range(len(residual)):
        precision = noise[row]
        for lane in range(PANEL):
            remainder = residual[row, lane] - shift[row, lane]
            scale = ONE / (precision + prior[row, lane])
            residual[row, lane], scaling[row, lane] = remainder, scale
            direction[row, lane] = scale * remainder


@kernel
def _dot(first: Array, second: Array, total: Array) -> None:
    total.fill(0)
    for row in range(len(first)):
        for lane in range(PANEL):
            total[lane] += first[row, lane] * second[row, lane]


@kernel
def _product(first: Array, second: Array, product: Array) -> None:
    for row in range(len(first)):
        for lane in range(PANEL):
            product[row, lane] = first[row, lane] * second[row, lane]


@kernel
def _step_length(
    direction: Array, prior: Array, noise: Array, progress: Array, length: Array
) -> None:
    """How far along `direction` the bound is least. `noise` is added to `prior` on the way."""
    length.fill(0)
    for row in range(len(direction)):
        for lane in range(PANEL):
            pull = prior[row, lane] + noise[row, lane]
            length[lane] += direction[row, lane] * pull
            prior[row, lane] = pull
    for lane in range(PANEL):
        length[lane] = progress[lane] / (length[lane] + TINY)


@kernel
def _advance(position: Array, direction: Array, length: Array) -> None:
    for row in range(len(position)):
        for lane in range(PANEL):
            position[row, lane] += length[lane] * direction[row, lane]


@kernel
def _update_residual(
    residual: Array, pull: Array, length: Array, scaling: Array, progress: Array
) -> None:
    progress.fill(0)
    for row in range(len(residual)):
        for lane in range(PANEL):
            remainder = residual[row, lane] - length[lane] * pull[row, lane]
            progress[lane] += remainder * remainder * scaling[row, lane]
            residual[row, lane] = remainder


@kernel
def _turn(direction: Array, residual: Array, scaling: Array, progress: Array, kept: Array) -> None:
    """The next conjugate direction. `kept` comes in as the progress of the step before."""
    for lane in range(PANEL):
        kept[lane] = progress[lane] / (kept[lane] + TINY)
    for row in range(len(direction)):
        for lane in range(PANEL):
            descent = scaling[row, lane] * residual[row, lane]
            direction[row, lane] = descent + kept[lane] * direction[row, lane]
