#include "linear/sdca/sweep.h"

/* How a weight follows from its state. */
typedef enum shrinkage { NONE, SAME_L1, PER_FEATURE } shrinkage;

STO_INLINE double weight_of(shrinkage kind, const sto_penalties *penalties, int64_t j, double step,
                            double free_weight) {
    if (kind == NONE) return free_weight;
    if (kind == SAME_L1) return sto_soft_threshold(free_weight, penalties->l1 * step);
    return sto_swept_weight(sto_term_of(penalties, j), step, free_weight);
}

STO_INLINE void visit_one(sto_format format, shrinkage kind, const sto_problem *problem, double *restrict state,
                          double *slopes, int64_t i) {
    const sto_row row = sto_row_at(format, &problem->rows, i);
    double *intercept = state + 2 * problem->features;
    double z[2] = {intercept[1], problem->offsets ? problem->offsets[i] : 0}, q[2] = {intercept[0], 0};
    int64_t e = 0;
    for (; e + 2 <= row.count; e += 2) {
        for (int u = 0; u < 2; u++) {
            const int64_t j = sto_row_index(format, row, e + u);
            const double x = sto_row_value(format, row, e + u);
            z[u] += x * weight_of(kind, &problem->penalties, j, state[2 * j], state[2 * j + 1]);
            q[u] += x * x * state[2 * j];
        }
    }
    if (e < row.count) {
        const int64_t j = sto_row_index(format, row, e);
        const double x = sto_row_value(format, row, e);
        z[0] += x * weight_of(kind, &problem->penalties, j, state[2 * j], state[2 * j + 1]);
        q[0] += x * x * state[2 * j];
    }
    const double slope =
        sto_loss_dual_step(&problem->loss, problem->y[i], z[0] + z[1], slopes[i], problem->share[i] * (q[0] + q[1]));
    const double change = problem->share[i] * (slope - slopes[i]);
    if (change == 0) return;
    slopes[i] = slope;
    intercept[1] -= change * intercept[0];
#pragma GCC unroll 4
    for (e = 0; e < row.count; e++) {
        double *feature = state + 2 * sto_row_index(format, row, e);
        feature[1] -= change * sto_row_value(format, row, e) * feature[0];
    }
}

/* Moves softmax slopes towards those at z, as far as the entropy's least curvature on the way allows. Leaves the
 * change, times the row's share, in `change`. */
STO_INLINE void step_softmax(const sto_problem *problem, int64_t i, const double *z, double q, double *slopes,
                             double *change) {
    const int64_t classes = problem->outputs;
    const double y = problem->y[i];
    sto_softmax(classes, y, z, change);
    double length = 0, stiffness = 1e-300;
    for (int64_t k = 0; k < classes; k++) {
        const double larger = sto_max(change[k], slopes[k]) + ((double)k == y);
        change[k] -= slopes[k];
        length += change[k] * change[k];
        stiffness += change[k] * change[k] / sto_max(larger, 1e-300);
    }
    const double fraction = stiffness / (stiffness + q * length);
    for (int64_t k = 0; k < classes; k++) {
        slopes[k] += fraction * change[k];
        change[k] *= fraction * problem->share[i];
    }
}

STO_INLINE void visit_many(sto_format format, shrinkage kind, const sto_problem *problem, const sto_sweep *sweep,
                           int64_t i) {
    const int64_t outputs = problem->outputs;
    const sto_row row = sto_row_at(format, &problem->rows, i);
    double *restrict z = sweep->scratch, *restrict change = z + outputs,
                     *intercept = sweep->state + (outputs + 1) * problem->features;
    double q = intercept[0];
    for (int64_t k = 0; k < outputs; k++) z[k] = intercept[k + 1];
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(format, row, e);
        const double x = sto_row_value(format, row, e), *feature = sweep->state + (outputs + 1) * j, step = feature[0];
        const sto_term term = kind == NONE ? (sto_term){0} : sto_term_of(&problem->penalties, j);
        for (int64_t k = 0; k < outputs; k++)
            z[k] += x * (kind == NONE ? feature[k + 1] : sto_swept_weight(term, step, feature[k + 1]));
        q += x * x * step;
    }
    step_softmax(problem, i, z, problem->share[i] * q, sweep->slopes + i * outputs, change);
    for (int64_t e = 0; e <= row.count; e++) {
        double *restrict feature =
            e < row.count ? sweep->state + (outputs + 1) * sto_row_index(format, row, e) : intercept;
        const double scale = (e < row.count ? sto_row_value(format, row, e) : 1) * feature[0];
        for (int64_t k = 0; k < outputs; k++) feature[k + 1] -= scale * change[k];
    }
}

STO_INLINE void prefetch_row_data(const sto_problem *problem, const double *slopes, int64_t i) {
    const sto_matrix *x = &problem->rows.x;
    if (x->row_starts)
        __builtin_prefetch((const char *)x->row_starts +
                           (x->start_type == STO_INT32 ? 4 : 8) * sto_row_number(&problem->rows, i));
    __builtin_prefetch(problem->y + i);
    __builtin_prefetch(problem->share + i);
    __builtin_prefetch(slopes + i * problem->outputs);
}

STO_INLINE void run_as(sto_format format, shrinkage kind, bool many, const sto_sweep *sweep) {
    const sto_problem problem = *sweep->problem; /* a copy, which stores to the state cannot alias */
    const int64_t length = sweep->run_length, rows = problem.rows.count, last = sweep->run_count - 1,
                  ahead = length > 1 ? 1 : 4;
    for (int64_t r = 0; r <= last; r++) {
        prefetch_row_data(&problem, sweep->slopes, sweep->runs[sto_imin(r + 2 * ahead, last)]);
        const int64_t first = sweep->runs[r], next = sweep->runs[sto_imin(r + ahead, last)];
        for (int64_t i = first; i < sto_imin(first + length, rows); i++) {
            sto_row_prefetch(format, sto_row_at(format, &problem.rows, sto_imin(next + i - first, rows - 1)));
            if (many) visit_many(format, kind, &problem, sweep, i);
            if (!many) visit_one(format, kind, &problem, sweep->state, sweep->slopes, i);
        }
    }
}

static void run(const sto_sweep *sweep) {
    const sto_penalties *penalties = &sweep->problem->penalties;
    const sto_format format = sweep->problem->rows.format;
    const bool uniform =
        !penalties->factors.count && !penalties->scales.count && !penalties->lower.count && !penalties->upper.count;
    const shrinkage kind = !sto_penalties_kink(penalties) ? NONE : uniform ? SAME_L1 : PER_FEATURE;
    if (sweep->problem->outputs > 1) {
        run_as(format, kind, true, sweep);
    } else if (kind == NONE) {
        STO_BY_FORMAT(format, run_as, NONE, false, sweep);
    } else if (kind == SAME_L1) {
        STO_BY_FORMAT(format, run_as, SAME_L1, false, sweep);
    } else {
        run_as(format, PER_FEATURE, false, sweep);
    }
}

const sto_sweep_kernels STO_PER_ISA(sto_sweep_kernels) = {run};
