#include "linear/choice.h"

#include "linear/newton/working_set.h"

/* One worker alone can factor a matrix over the rows in place of the features. */
static double matrix_side(const sto_problem *problem, double features) {
    return problem->link ? features : sto_min((double)problem->all_rows, features);
}

/* Whether `auto` goes on to the precision floor, whatever the tolerance. */
static bool is_small(const sto_problem *problem) {
    const double rows = (double)problem->all_rows, features = (double)problem->features;
    const double crowd = sto_max(1, sto_square((double)problem->outputs / 10)); /* softmax works on pairs of classes */
    return rows * features * matrix_side(problem, features) * crowd <= 1e6;
}

static bool is_mostly_full(const sto_problem *problem, double used) {
    return (double)problem->all_entries > 0.2 * (double)problem->all_rows * used;
}

bool sto_is_dense_and_wide(const sto_problem *problem) {
    const double used = (double)problem->used_columns;
    return sto_is_dense(problem->rows.format) && used > 4 * matrix_side(problem, used);
}

/* In rough nanoseconds. Newton's method builds one Hessian for least squares, and otherwise several. */
double sto_epochs_worth_trying(const sto_problem *problem) {
    const double rows = (double)problem->all_rows, used = (double)problem->used_columns,
                 outputs = (double)problem->outputs;
    if (!is_mostly_full(problem, used)) return INFINITY;
    const double side = matrix_side(problem, used), unknowns = side * outputs;
    const double factoring = unknowns <= STO_MOST_UNKNOWNS ? pow(unknowns, 3) / 90 : outputs * pow(side, 3) / 90;
    const double gram = outputs * sto_min(rows, 8 * used) * used * used / 40;
    const double builds = sto_loss_has_kink(&problem->loss) ? 20
                          : problem->loss.softness == 1     ? 1
                          : outputs > 1                     ? 3
                                                            : 6;

    const double newton =
        used > 1.5 * side ? rows * rows * used / 15 + builds * factoring : builds * (gram + factoring);
    const double per_entry = outputs == 1 && sto_is_dense_and_wide(problem) ? 0.5 : 1 + 0.4 * outputs;
    return newton / ((double)problem->all_entries * per_entry + 50 * rows * outputs) / 2;
}

/* Dual ascent needs a penalty on nearly every column, and float32 steps. It crawls on a large column that nearly
 * repeats the intercept's. */
static bool can_ascend(const sto_problem *problem) {
    for (int64_t j = 0; j < problem->features; j++) {
        if (problem->columns[j].mass == 0) continue;
        const sto_term term = sto_term_of(&problem->penalties, j);
        const double size = sto_mean_square(problem->columns[j]);
        const bool unfit =
            sto_is_raw(problem, j) ? size > 30 * problem->columns[j].variance : term.l2 == 0 && term.l1 == 0;
        if (size > 0 && (unfit || size > 1e24 || size < 1e-30)) return false;
    }
    return true;
}

/* Dual ascent takes a dozen passes on sparse data, at any number of features, and more on dense. Newton's method takes
 * fewer and is unmoved by scale or correlation, but must factor a matrix. */
static bool suits_dual_ascent(const sto_problem *problem) {
    if (is_small(problem) || !can_ascend(problem)) return false;
    const double used = (double)problem->used_columns, outputs = (double)problem->outputs;
    if (is_mostly_full(problem, used)) {
        return problem->penalties.l1 == 0 && isinf(problem->raw_above) && sto_epochs_worth_trying(problem) > 20;
    }
    const double unknowns = matrix_side(problem, used) * outputs;
    return pow(unknowns, 3) > 5e7 + 300 * (double)problem->all_entries * outputs;
}

sto_solver_maker sto_choose_solver(const sto_problem *problem, sto_solver_id asked_for) {
    if (asked_for == STO_SOLVER_SDCA) return sto_sdca_new;
    if (asked_for == STO_SOLVER_CD) return sto_cd_new;
    if (asked_for != STO_SOLVER_AUTO || problem->settings->constraint) return sto_method_new;
    return suits_dual_ascent(problem) ? sto_preconditioned_sdca_new : sto_newton_new;
}

sto_solver_maker sto_solver_in_turn(const sto_problem *problem, sto_solver_id asked_for, int64_t handover) {
    return handover ? sto_newton_new : sto_choose_solver(problem, asked_for);
}

double sto_aim_of(const sto_problem *problem, sto_solver_id asked_for, double tol) {
    return asked_for == STO_SOLVER_AUTO && is_small(problem) ? 0 : tol;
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
    if (!sto_link_any(problem->link, problem->offsets != nullptr)) return exponentiated;
    double mean = 0;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        const double offset = problem->offsets ? problem->offsets[i] : 0;
        mean += problem->share[i] * (exponentiated ? sto_exp(offset) : offset);
    }
    return sto_link_total(problem->link, mean);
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
    sto_link_sum(problem->link, intercepts, problem->outputs);
    for (int64_t k = 0; k < problem->outputs; k++) intercepts[k] = log(intercepts[k]);
}

bool sto_has_unpenalised(const sto_problem *problem) {
    const sto_penalties *all = &problem->penalties;
    const bool all_penalised = all->l2 + all->l1 > 0 && !all->factors.count && !all->scales.count;
    for (int64_t j = 0; j < problem->features && !all_penalised; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        if (term.l2 == 0 && term.l1 == 0 && sto_can_move(problem, j)) return true;
    }
    return problem->loss.family == STO_POISSON && sto_mean_label(problem) == 0;
}
