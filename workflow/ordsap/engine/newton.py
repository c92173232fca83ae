"""Newton's method with step halving, optionally within linear inequality constraints."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ordsap.engine.arrays import Floats, Mask
from ordsap.engine.likelihood import Evaluation, Likelihood
from ordsap.engine.linear import Factor, factorise

# The squared length of a step in standard errors, under which the gradient counts as zero.
_NEGLIGIBLE = 1e-13


class Ascent(NamedTuple):
    theta: Floats
    value: Evaluation
    converged: bool
    # Converged with a well-conditioned information, which proves that the maximum is finite.
    certain: bool = False
    multipliers: Floats | None = None


def ascend(
    model: Likelihood, theta: Floats, null: Floats, infinite: Mask | None, constraints: Floats | None, steps: int
) -> Ascent | None:
    """Climb from `theta`, holding still in the `null` directions and keeping `constraints @ theta >= 0`.

    Convergence needs a small gradient *and* margins that have stopped moving: on the way to an
    infinite estimate the gradient vanishes but the steps do not. None if `theta` is impossible.
    """
    value = model.evaluate(theta)
    if value is None:
        return None
    gauge = null @ null.T if null.size and constraints is None else 0.0
    for _ in range(steps):
        factor = factorise(value.information + gauge) if constraints is None else None
        sound = factor is not None and factor.sound
        factor = factor or _damped(value.information + gauge)
        if factor is None:
            break
        step, multipliers = factor.solve(value.gradient), None
        if constraints is not None:
            step, multipliers = _constrain(step, theta, factor, constraints)
        if abs(step @ value.information @ step) < _NEGLIGIBLE:
            margins, moves = np.abs(model.margins(theta)), np.abs(model.margins(step))
            if infinite is not None:
                margins[infinite] = moves[infinite] = 0
            if (moves <= 1e-6 * (1 + margins)).all():
                return Ascent(theta + step, value, True, sound and margins.max() < 25, multipliers)
        moved = line_search(model, theta, step, value.loglik - 1e-11 * (1 - value.loglik))
        if moved is None:
            break
        theta, value = moved
    return Ascent(theta, value, False)


def line_search(model: Likelihood, theta: Floats, step: Floats, floor: float) -> tuple[Floats, Evaluation] | None:
    """Halve the step until the log-likelihood is at least `floor`."""
    for _ in range(60):
        value = model.evaluate(theta + step)
        if value is not None and value.loglik >= floor:
            return theta + step, value
        step = step / 2
    return None


def _damped(information: Floats) -> Factor | None:
    """Factorise a matrix that may be singular, by adding a little to its diagonal."""
    ridge = np.diag(1e-8 * (np.abs(information.diagonal()) + 1))
    if (factor := factorise(information + ridge)) or not np.isfinite(information).all():
        return factor
    # A mixed model's likelihood is not concave everywhere: go uphill along its negative curvatures too.
    values, vectors = np.linalg.eigh(information)
    return factorise((vectors * np.abs(values)) @ vectors.T + ridge)


def _constrain(step: Floats, theta: Floats, factor: Factor, constraints: Floats) -> tuple[Floats, Floats]:
    """The best allowed step of the quadratic model, and the constraints' multipliers.

    This is a least-distance problem. Non-negative least squares solves its dual, and is not
    troubled by constraints that repeat one another.
    """
    from scipy.optimize import nnls  # slow to import, and only boundary fits come here

    shortfall = -constraints @ (theta + step)
    if shortfall.max(initial=0) <= 0:
        return step, np.zeros(len(constraints))
    system = np.vstack([solve_triangular(factor.lower, constraints.T, lower=True), shortfall])
    lengths = np.linalg.norm(system, axis=0)
    target = np.zeros(len(system))
    target[-1] = 1
    dual = nnls(system / lengths, target, maxiter=30 * len(lengths) + 100)[0] / lengths
    multipliers = dual / max(1 - shortfall @ dual, 1e-300)
    return step + factor.solve(constraints.T @ multipliers), multipliers
