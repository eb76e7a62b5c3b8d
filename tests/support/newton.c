/* The unknowns are the weights, outputs × columns, and then the intercepts. */
#include "support/reference.h"

enum { MOST_OUTPUTS = 8, MOST_TO_FACTOR = 200, STAGES = 13, STEPS_PER_STAGE = 60 };

typedef struct newton {
    const sample *problem;
    int64_t size, coefs;
    double total_weight, l2;
    double barrier; /* what each kink or bound may add to the objective */
    double damping; /* stands in for the curvature where a loss has none */
    double *point, *step, *trial;
    double *gradient, *diagonal; /* diagonal: the curvature of penalties and bounds */
    double *blocks;              /* each row's curvature in its scores, outputs × outputs */
    double *hessian, *work;
} newton;

typedef struct slopes {
    double first, second;
} slopes;

/* Of weight·|u|, softened to the least value over t of  t - barrier·log(t² - (weight·u)²). */
static slopes soft_kink(double weight, double u, double barrier) {
    const double radius = sqrt(barrier * barrier + weight * u * weight * u);
    return (slopes){weight * weight * u / (barrier + radius),
                    weight * weight * barrier / (radius * (barrier + radius))};
}

static slopes loss_slopes(const newton *solver, double weight, double y, double z) {
    const sample *problem = solver->problem;
    switch (problem->loss) {
    case LOGISTIC: {
        const double wrong = 1 / (1 + exp(y * z));
        return (slopes){-weight * y * wrong, weight * wrong * (1 - wrong)};
    }
    case HINGE:
    case QUANTILE: {
        const slopes kink = soft_kink(weight / 2, z - y, solver->barrier);
        return (slopes){kink.first + weight * (problem->loss == HINGE ? -y / 2 : 0.5 - problem->quantile), kink.second};
    }
    case SQUARED_HINGE:
        return y * z < 1 ? (slopes){2 * weight * (z - y), 2 * weight} : (slopes){0, weight * solver->damping};
    case SQUARED: return (slopes){weight * (z - y), weight};
    case HUBER: {
        const double share = fmin(1, problem->threshold / fabs(z - y));
        return (slopes){weight * share * (z - y), share < 1 ? weight * share * solver->damping : weight};
    }
    default: return (slopes){weight * (exp(z) - y), weight * exp(z)};
    }
}

static void softmax_slopes(int64_t outputs, double weight, int64_t label, const double *z, double *first,
                           double *block) {
    double p[MOST_OUTPUTS], largest = -INFINITY, sum = 0;
    for (int64_t k = 0; k < outputs; k++) largest = fmax(largest, z[k]);
    for (int64_t k = 0; k < outputs; k++) sum += p[k] = exp(z[k] - largest);
    for (int64_t k = 0; k < outputs; k++) {
        first[k] = weight * (p[k] / sum - (k == label));
        for (int64_t m = 0; m < outputs; m++) block[k * outputs + m] = weight * p[k] / sum * ((k == m) - p[m] / sum);
    }
}

static void row_times(const newton *solver, int64_t row, const double *v, double *z) {
    const sample *problem = solver->problem;
    for (int64_t k = 0; k < problem->outputs; k++) {
        double sum = v[solver->coefs + k];
        for (int64_t e = problem->starts[row]; e < problem->starts[row + 1]; e++) {
            sum += problem->values[e] * v[k * problem->columns + problem->indices[e]];
        }
        z[k] = sum;
    }
}

static void add_row(const newton *solver, int64_t row, int64_t output, double amount, double *v) {
    const sample *problem = solver->problem;
    if (problem->intercept) v[solver->coefs + output] += amount;
    for (int64_t e = problem->starts[row]; e < problem->starts[row + 1]; e++) {
        v[output * problem->columns + problem->indices[e]] += amount * problem->values[e];
    }
}

static void differentiate_row(newton *solver, const double *point, int64_t row) {
    const sample *problem = solver->problem;
    const int64_t outputs = problem->outputs;
    const double weight = value_or(problem->weights, row, 1) / solver->total_weight;
    if (weight == 0) return;
    double z[MOST_OUTPUTS] = {}, first[MOST_OUTPUTS] = {}, *block = solver->blocks + row * outputs * outputs;
    row_times(solver, row, point, z);
    if (is_softmax(problem)) softmax_slopes(outputs, weight, (int64_t)problem->y[row], z, first, block);
    for (int64_t k = 0; k < outputs && !is_softmax(problem); k++) {
        const slopes at =
            loss_slopes(solver, weight, target_of(problem, row, k), z[k] + value_or(problem->offsets, row, 0));
        first[k] = at.first;
        block[k * outputs + k] = at.second;
    }
    for (int64_t k = 0; k < outputs; k++) add_row(solver, row, k, first[k], solver->gradient);
}

/* Returns false outside the bounds. */
static bool differentiate(newton *solver, const double *point) {
    const sample *problem = solver->problem;
    memset(solver->gradient, 0, (size_t)solver->size * sizeof(double));
    for (int64_t j = 0; j < solver->coefs; j++) {
        const int64_t column = j % problem->columns;
        const double factor = value_or(problem->factors, column, 1), barrier = solver->barrier;
        const double below = point[j] - value_or(problem->lower, column, -INFINITY);
        const double above = value_or(problem->upper, column, INFINITY) - point[j];
        if (!(below > 0 && above > 0)) return false;
        const slopes kink = soft_kink(factor * problem->l1, point[j], barrier);
        solver->gradient[j] = factor * solver->l2 * point[j] + kink.first - barrier / below + barrier / above;
        solver->diagonal[j] = factor * solver->l2 + kink.second + barrier / (below * below) + barrier / (above * above);
    }
    for (int64_t i = 0; i < problem->rows; i++) differentiate_row(solver, point, i);
    return true;
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t j = 0; j < count; j++) sum += a[j] * b[j];
    return sum;
}

/* ---- The Newton step for few unknowns ---- */

static void add_to_hessian_row(newton *solver, int64_t row, int64_t output, int64_t unknown, double value) {
    const int64_t outputs = solver->problem->outputs;
    for (int64_t m = 0; m < outputs; m++) {
        const double curvature = solver->blocks[(row * outputs + output) * outputs + m];
        if (curvature != 0) add_row(solver, row, m, value * curvature, solver->hessian + unknown * solver->size);
    }
}

static void form_hessian(newton *solver) {
    const sample *problem = solver->problem;
    memset(solver->hessian, 0, (size_t)(solver->size * solver->size) * sizeof(double));
    for (int64_t j = 0; j < solver->size; j++) solver->hessian[j * solver->size + j] = solver->diagonal[j];
    for (int64_t i = 0; i < problem->rows; i++) {
        for (int64_t k = 0; k < problem->outputs; k++) {
            if (problem->intercept) add_to_hessian_row(solver, i, k, solver->coefs + k, 1);
            for (int64_t e = problem->starts[i]; e < problem->starts[i + 1]; e++) {
                add_to_hessian_row(solver, i, k, k * problem->columns + problem->indices[e], problem->values[e]);
            }
        }
    }
}

/* An unknown that the ones before it already account for gets an infinite pivot, and so stays where it is. */
static void solve_by_cholesky(newton *solver) {
    const int64_t size = solver->size;
    double *step = solver->step;
    form_hessian(solver);
    for (int64_t i = 0; i < size; i++) {
        double *row = solver->hessian + i * size;
        for (int64_t j = 0; j < i; j++) {
            const double *earlier = solver->hessian + j * size;
            row[j] = (row[j] - dot(row, earlier, j)) / earlier[j];
        }
        const double pivot = row[i] - dot(row, row, i);
        row[i] = pivot > 1e-14 * row[i] ? sqrt(pivot) : INFINITY;
        step[i] = (-solver->gradient[i] - dot(row, step, i)) / row[i];
    }
    for (int64_t i = size - 1; i >= 0; i--) {
        step[i] /= solver->hessian[i * size + i];
        for (int64_t j = 0; j < i; j++) step[j] -= solver->hessian[i * size + j] * step[i];
    }
}

/* ---- The Newton step for many ---- */

static void hessian_times(const newton *solver, const double *v, double *product) {
    const int64_t outputs = solver->problem->outputs;
    for (int64_t j = 0; j < solver->size; j++) product[j] = solver->diagonal[j] * v[j];
    for (int64_t i = 0; i < solver->problem->rows; i++) {
        double z[MOST_OUTPUTS] = {};
        row_times(solver, i, v, z);
        for (int64_t k = 0; k < outputs; k++) {
            add_row(solver, i, k, dot(solver->blocks + (i * outputs + k) * outputs, z, outputs), product);
        }
    }
}

static void invert_hessian_diagonal(const newton *solver, double *inverse) {
    const sample *problem = solver->problem;
    memcpy(inverse, solver->diagonal, (size_t)solver->size * sizeof(double));
    for (int64_t i = 0; i < problem->rows; i++) {
        for (int64_t k = 0; k < problem->outputs; k++) {
            const double curvature = solver->blocks[(i * problem->outputs + k) * problem->outputs + k];
            inverse[solver->coefs + k] += curvature;
            for (int64_t e = problem->starts[i]; e < problem->starts[i + 1]; e++) {
                inverse[k * problem->columns + problem->indices[e]] +=
                    curvature * problem->values[e] * problem->values[e];
            }
        }
    }
    for (int64_t j = 0; j < solver->size; j++) inverse[j] = inverse[j] > 0 ? 1 / inverse[j] : 0;
}

static void solve_by_conjugate_gradients(newton *solver) {
    const int64_t size = solver->size;
    double *inverse = solver->work, *residual = inverse + size, *direction = residual + size,
           *product = direction + size;
    invert_hessian_diagonal(solver, inverse);
    for (int64_t j = 0; j < size; j++) residual[j] = -solver->gradient[j], solver->step[j] = 0;
    double first = 0, previous = INFINITY;
    for (int round = 0; round < 500; round++) {
        double norm = 0;
        for (int64_t j = 0; j < size; j++) norm += inverse[j] * residual[j] * residual[j];
        if (round == 0) first = norm;
        if (norm <= 1e-3 * first) return;
        for (int64_t j = 0; j < size; j++) direction[j] = inverse[j] * residual[j] + norm / previous * direction[j];
        hessian_times(solver, direction, product);
        const double length = norm / dot(direction, product, size);
        for (int64_t j = 0; j < size; j++) solver->step[j] += length * direction[j], residual[j] -= length * product[j];
        previous = norm;
    }
}

/* ---- The iteration ---- */

static double slope_at(newton *solver, double length) {
    for (int64_t j = 0; j < solver->size; j++) solver->trial[j] = solver->point[j] + length * solver->step[j];
    return differentiate(solver, solver->trial) ? dot(solver->gradient, solver->step, solver->size) : INFINITY;
}

/* A convex function falls over a step if its slopes at the middle and the end sum to less than zero. Returns the fall
 * that the step promised. */
static double take_step(newton *solver) {
    differentiate(solver, solver->point);
    (solver->hessian ? solve_by_cholesky : solve_by_conjugate_gradients)(solver);
    const double promise = -dot(solver->gradient, solver->step, solver->size);
    double length = 1, end = slope_at(solver, 1);
    for (int halvings = 0; halvings < 100 && promise > 0; halvings++) {
        const double middle = end <= 0 ? end : slope_at(solver, length / 2);
        if (middle + end <= 0) {
            for (int64_t j = 0; j < solver->size; j++) solver->point[j] += length * solver->step[j];
            return promise;
        }
        length /= 2;
        end = middle;
    }
    return 0;
}

static double interior_point(double low, double high) {
    const double margin = fmin(1e-6, (high - low) / 2);
    return fmin(fmax(0, low + margin), high - margin);
}

static newton start(const sample *problem) {
    require(problem->outputs <= MOST_OUTPUTS, "too many outputs");
    const int64_t coefs = problem->outputs * problem->columns, size = coefs + problem->outputs;
    double *point = filled(size, 0);
    for (int64_t j = 0; j < coefs; j++) {
        const int64_t column = j % problem->columns;
        point[j] =
            interior_point(value_or(problem->lower, column, -INFINITY), value_or(problem->upper, column, INFINITY));
    }
    return (newton){.problem = problem,
                    .size = size,
                    .coefs = coefs,
                    .total_weight = total_weight(problem),
                    .l2 = l2_of(problem),
                    .point = point,
                    .step = filled(size, 0),
                    .trial = filled(size, 0),
                    .gradient = filled(size, 0),
                    .diagonal = filled(size, 0),
                    .blocks = filled(problem->rows * problem->outputs * problem->outputs, 0),
                    .hessian = size <= MOST_TO_FACTOR ? filled(size * size, 0) : nullptr,
                    .work = filled(4 * size, 0)};
}

optimum newton_optimum(const sample *problem) {
    newton solver = start(problem);
    optimum best = {.coef = solver.point, .intercept = solver.point + solver.coefs};
    const bool kinked = is_kinked(problem->loss);
    const bool needs_barrier = kinked || problem->l1 > 0 || problem->lower || problem->upper;
    const double terms = (double)(solver.size + kinked * problem->rows * problem->outputs);
    best.objective = plain_objective(problem, best.coef, best.intercept);
    for (int stage = 1; stage <= STAGES; stage += needs_barrier ? 1 : 4) {
        solver.damping = pow(0.1, stage);
        solver.barrier = solver.damping * best.objective / terms;
        for (int step = 0; step < STEPS_PER_STAGE; step++) {
            if (take_step(&solver) < solver.barrier + 1e-14 * best.objective) break;
        }
        best.objective = plain_objective(problem, best.coef, best.intercept);
    }
    return best;
}
