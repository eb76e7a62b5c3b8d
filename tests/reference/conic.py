"""The same problems as cone programs, in well-scaled variables, for Clarabel's interior-point method."""

import clarabel
import numpy as np
import scipy.sparse as sp


class Program:
    """An affine expression is a sparse matrix with a row per element. Its first column is the constant."""

    def __init__(self, capacity):
        self.linear, self.quadratic = np.zeros(capacity + 1), np.zeros(capacity + 1)
        self.size, self.expressions, self.cones = 1, [], []

    def variables(self, count, linear=0, quadratic=0):
        """New variables, each of which costs linear·v + quadratic·v²/2."""
        first, self.size = self.size, self.size + count
        self.linear[first : self.size], self.quadratic[first : self.size] = linear, quadratic
        return sp.eye_array(count, len(self.linear), k=first, format="csr")

    def constant(self, values):
        return sp.csr_array(values[:, None]) @ sp.eye_array(1, len(self.linear), format="csr")

    def require(self, cone, expression):
        self.expressions.append(expression)
        self.cones.append(cone(expression.shape[0]))

    def zero(self, expression):
        self.require(clarabel.ZeroConeT, expression)

    def not_negative(self, expression):
        self.require(clarabel.NonnegativeConeT, expression)

    def exp_at_most(self, exponent, bound):
        count = exponent.shape[0]
        triples = sp.vstack([exponent, self.constant(np.ones(count)), bound], format="csr")
        self.expressions.append(triples[np.arange(3 * count).reshape(3, -1).T.ravel()])
        self.cones += [clarabel.ExponentialConeT()] * count

    def solve(self, cost_unit):
        """Returns the vector that turns an expression into its value."""
        used, rows = slice(1, self.size), sp.vstack(self.expressions, format="csc")
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
        settings.max_step_fraction = 0.9
        costs = sp.diags_array(self.quadratic[used] / cost_unit, format="csc"), self.linear[used] / cost_unit
        solver = clarabel.DefaultSolver(*costs, -rows[:, used], rows[:, [0]].toarray().ravel(), self.cones, settings)
        return np.r_[1, solver.solve().x, np.zeros(len(self.linear) - self.size)]


def times(factors, expression):
    return sp.diags_array(factors) @ expression


def add_softmax(program, margins, share):
    """loss ≥ log Σ exp(margin), as Σ exp(margin − loss) ≤ 1."""
    loss = program.variables(len(share), linear=share)
    terms = [program.variables(len(share)) for _ in margins]
    for margin, term in zip(margins, terms, strict=True):
        program.exp_at_most(margin - loss, term)
    program.not_negative(program.constant(np.ones(len(share))) - sum(terms[1:], terms[0]))


def add_poisson(program, z, y, share):
    """In terms of the log of mean / label, so that the cones' entries are near 1."""
    size = np.maximum(y, 1)
    log_ratio = program.variables(len(y), linear=-share * y)
    program.zero(z - program.constant(np.log(size)) - log_ratio)
    program.exp_at_most(log_ratio, program.variables(len(y), linear=share * size))


def add_piecewise(program, problem, residual, y, share, unit):
    """The residual, in `unit`s, is split into a squared part and a linear part on each side."""
    up, down, softness = {
        "hinge": ((y > 0) * 1.0, (y < 0) * 1.0, None),
        "squared_hinge": (np.where(y > 0, np.inf, 0), np.where(y < 0, np.inf, 0), 2),
        "squared": (np.inf, np.inf, 1),
        "huber": (problem.threshold, problem.threshold, 1),
        "quantile": (problem.quantile, 1 - problem.quantile, None),
    }[problem.loss]
    if softness:
        residual = residual - program.variables(len(y), quadratic=softness * share * unit**2)
    for sign, slope in ((1, up), (-1, down)):
        cost = share * unit * slope
        allowed = np.isfinite(cost)
        if allowed.any():
            part = program.variables(allowed.sum(), linear=cost[allowed])
            program.not_negative(part)
            residual = residual - sign * sp.eye_array(len(y), format="csc")[:, allowed] @ part
    program.zero(residual)


def add_weights(program, problem, scales):
    """One output's weights, each times its scale."""
    v = program.variables(len(scales), quadratic=problem.l2 * problem.factors / scales**2)
    penalised = problem.l1 * problem.factors > 0
    if penalised.any():
        size = program.variables(penalised.sum(), linear=(problem.l1 * problem.factors / scales)[penalised])
        program.not_negative(sp.vstack([size - v[penalised], size + v[penalised]]))
    for sign, bound in ((1, problem.lower), (-1, problem.upper)):
        finite = np.isfinite(bound)
        if finite.any():
            program.not_negative(sign * (v[finite] - program.constant((bound * scales)[finite])))
    return v


def standardise(problem, x, unit):
    """Returns the matrix in the new variables, the means taken out of it, and each weight's scale."""
    filled = problem.intercept and x.nnz > x.shape[0] * x.shape[1] / 2
    means = x.mean(axis=0) * filled
    if filled:
        x = sp.csr_array(x.toarray() - means)
    squares = (x * x).mean(axis=0) + problem.l2 * problem.factors + (problem.l1 * problem.factors) ** 2
    scales = np.sqrt(np.where(squares > 1e-24 * means**2, squares, 1 + means**2))
    return x @ sp.diags_array(1 / scales), means, scales / unit


def conic_optimum(problem):
    """The objective at a feasible point, which is therefore never below the minimum."""
    present = problem.weights > 0
    y, share = problem.y[present], problem.weights[present] / problem.weights.sum()
    amounts = problem.loss in ("squared", "huber", "quantile")
    centres, unit = np.median(y, axis=0) * (amounts and problem.intercept), y.std() if amounts else 1
    x, means, scales = standardise(problem, problem.x[present], unit)

    program = Program(y.shape[1] * (2 * x.shape[1] + 1 + 4 * len(y)))
    weights = [add_weights(program, problem, scales) for _ in y.T]
    intercepts = [program.variables(1) if problem.intercept else program.constant(np.zeros(1)) for _ in y.T]
    offsets, ones = program.constant(problem.offsets[present] / unit), sp.csr_array(np.ones((len(y), 1)))
    scores = [x @ v + ones @ b + offsets for v, b in zip(weights, intercepts, strict=True)]
    if problem.softmax:
        own = sum((times((y[:, k] > 0) * 1.0, z) for k, z in enumerate(scores)), 0 * offsets)
        add_softmax(program, [z - own for z in scores], share)
    for z, target, centre in zip(scores, y.T, centres, strict=True):
        if problem.loss == "poisson":
            add_poisson(program, z, target, share)
        elif problem.loss != "logistic":
            add_piecewise(program, problem, program.constant((target - centre) / unit) - z, target, share, unit)
        elif not problem.softmax:
            add_softmax(program, [0 * z, times(-target, z)], share)

    def objective(solution):
        coef = np.clip([v @ solution / scales for v in weights], problem.lower, problem.upper)
        intercept = unit * np.concatenate([b @ solution for b in intercepts]) + centres - coef @ means
        return problem.objective(coef, intercept)

    # The solver's tolerances are absolute, so an objective that turns out small is solved again in its own unit.
    at_start = objective(np.zeros(len(program.linear)))
    best = objective(program.solve(at_start / len(y)))
    return best if best > 1e-2 * at_start else min(best, objective(program.solve(best / len(y))))
