/* One objective, as solvers see it:  Σ shareᵢ·loss(yᵢ, xᵢ·w + b + offsetᵢ) + Σ termⱼ(wⱼ).
 *
 * Weights are interleaved, w[j·outputs + k], and the intercepts come last, as feature number `features`. Arrays with
 * an entry per row go by position in `rows`.
 *
 * In a team, `rows` and `entries` are this worker's, and may be none; the columns and the shares are those of all. A
 * sum over the rows then goes through `link`, and a choice goes by `all_rows` and `all_entries`. */
#ifndef STO_LINEAR_PROBLEM_H
#define STO_LINEAR_PROBLEM_H

#include "base/link.h"
#include "linear/kernels.h"
#include "linear/penalty.h"

/* Weighted by the rows' shares. */
typedef struct sto_column {
    double mean, variance;
    double mass; /* the share of rows that have an entry; exactly 1 if all do */
} sto_column;

typedef struct sto_problem {
    sto_rows rows;             /* those of positive weight; sparse indices rise and are in range */
    int64_t entries, features; /* stored entries in those rows, and columns */
    int64_t all_rows, all_entries;
    int64_t used_columns;        /* those that have an entry */
    const sto_column *columns;   /* features + 1: the intercept is a column of ones */
    const double *usual_squares; /* if any column is large: for each, a squared entry that is not an outlier, or 0 */
    const double *share;         /* a row's weight over the total */
    double total_weight;
    double own_share; /* this worker's part of that */
    bool equal_shares;
    const double *offsets; /* or null */
    const double *y;

    sto_loss loss;
    int64_t outputs;
    sto_penalties penalties;
    double raw_above; /* see sto_is_raw */

    const sto_settings *settings;
    const sto_row_kernels *row_kernels;
    const sto_loss_kernels *loss_kernels;
    sto_pool *pool;
    sto_watch *watch;
    sto_link *link; /* null without a team */
} sto_problem;

static inline int64_t sto_weight_count(const sto_problem *problem) {
    return (problem->features + 1) * problem->outputs;
}

static inline int64_t sto_score_count(const sto_problem *problem) { return problem->rows.count * problem->outputs; }

static inline int64_t sto_entries_per_row(const sto_problem *problem) {
    return problem->all_entries / problem->all_rows + 1;
}

static inline double sto_mean_square(sto_column column) { return column.variance + column.mean * column.mean; }

/* A column's mean square, in the units in which it is penalised. */
static inline double sto_rawness(const sto_problem *problem, int64_t j) {
    const double size = sto_mean_square(problem->columns[j]), scale = sto_array_at(problem->penalties.scales, j, 1);
    return size / (sto_array_at(problem->penalties.factors, j, 1) * scale * scale + 1e-100);
}

/* The few largest or unpenalised columns, which the certificate treats apart. */
static inline bool sto_is_raw(const sto_problem *problem, int64_t j) {
    return problem->raw_above < INFINITY && j < problem->features && sto_rawness(problem, j) > problem->raw_above;
}

double sto_mean_label(const sto_problem *problem);

/* A rough mean of the loss's second derivative over the rows, for a model with this mean loss. */
double sto_typical_curvature(const sto_problem *problem, double mean_loss);

#endif
