#include "linear/choice.h"

#include "linear/newton/working_set.h"

bool sto_is_small(const sto_problem *problem) {
    const double rows = (double)problem->rows.count, features = (double)problem->features;
    const double crowd = sto_max(1, sto_square((double)problem->outputs / 10)); /* softmax works on pairs of classes */
    return rows * features * sto_min(rows, features) * crowd <= 1e6;
}

/* Dual ascent takes about a dozen passes, at any number of features. Newton's method takes fewer and is unmoved by
 * scale or correlation, but must factor a matrix. */
static bool suits_dual_ascent(const sto_problem *problem) {
    double used = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        used += problem->columns[j].mass > 0;
        const double size = sto_mean_square(problem->columns[j]);
        const bool unpenalised = term.l2 == 0 && term.l1 == 0 && !sto_is_raw(problem, j);
        /* A column that nearly repeats the intercept's, or whose steps float32 cannot hold. */
        const bool awkward = size > 30 * problem->columns[j].variance && sto_is_raw(problem, j);
        if (size > 0 && (unpenalised || awkward || size > 1e24 || size < 1e-30)) return false;
    }
    const double rows = (double)problem->rows.count, entries = (double)problem->entries;
    if (sto_is_small(problem) || entries > 0.2 * rows * used) return false;
    const double unknowns = sto_min(used, rows) * (double)problem->outputs;
    return pow(unknowns, 3) > 5e7 + 300 * entries * (double)problem->outputs;
}

sto_solver_maker sto_choose_solver(const sto_problem *problem, sto_solver_id asked_for) {
    if (asked_for == STO_SOLVER_SDCA) return sto_sdca_new;
    if (asked_for == STO_SOLVER_CD) return sto_cd_new;
    if (asked_for != STO_SOLVER_AUTO || problem->settings->constraint) return sto_method_new;
    return suits_dual_ascent(problem) ? sto_preconditioned_sdca_new : sto_newton_new;
}

void sto_first_weights(const sto_problem *problem, const double *start, double *weights) {
    if (!start && !sto_penalties_kink(&problem->penalties)) return;
    for (int64_t j = 0; j <= problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++) {
            weights[at] = sto_clamp(start && isfinite(start[at]) ? start[at] : 0, term.lower, term.upper);
        }
    }
}

static double mean_offset(const sto_problem *problem, bool exponentiated) {
    if (!problem->offsets) return exponentiated;
    double mean = 0;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        mean += problem->share[i] * (exponentiated ? sto_exp(problem->offsets[i]) : problem->offsets[i]);
    }
    return mean;
}

static double guess_intercept(const sto_problem *problem) {
    const double mean = sto_mean_label(problem);
    if (problem->loss.family == STO_POISSON) return mean > 0 ? log(mean / mean_offset(problem, true)) : 0;
    const double level = problem->loss.family == STO_LOGISTIC ? 2 * atanh(sto_clamp(mean, -0.999999, 0.999999)) : mean;
    return level - mean_offset(problem, false);
}

void sto_guess_intercepts(const sto_problem *problem, double *weights) {
    if (!problem->penalties.intercept) return;
    double *intercepts = weights + problem->features * problem->outputs;
    if (problem->outputs == 1) {
        *intercepts = guess_intercept(problem);
        return;
    }
    for (int64_t i = 0; i < problem->rows.count; i++) intercepts[(int64_t)problem->y[i]] += problem->share[i];
    for (int64_t k = 0; k < problem->outputs; k++) intercepts[k] = log(intercepts[k]);
}

bool sto_has_unpenalised(const sto_problem *problem) {
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        if (term.l2 == 0 && term.l1 == 0 && sto_can_move(problem, j)) return true;
    }
    return problem->loss.family == STO_POISSON && sto_mean_label(problem) == 0;
}
