#include "linear/sdca/sweep.h"

/* How a weight follows from its cell. */
typedef enum shrinkage { NONE, THRESHOLD, BOUNDS } shrinkage;

STO_INLINE double weight_of(shrinkage kind, const sto_penalties *penalties, int64_t j, const sto_cell *cell,
                            int64_t k) {
    const double w = kind == NONE ? cell->free[k] : sto_soft_threshold(cell->free[k], cell->threshold);
    if (kind != BOUNDS) return w;
    return sto_clamp(w, sto_array_at(penalties->lower, j, -INFINITY), sto_array_at(penalties->upper, j, INFINITY));
}

/* A row's score, and how far a change of its slope moves that score. */
typedef struct reading {
    double score, reach;
} reading;

STO_INLINE reading read_entry(sto_format format, shrinkage kind, const sto_problem *problem, void *cells, sto_row row,
                              int64_t e, reading sums) {
    const int64_t j = sto_row_index(format, row, e);
    const double x = sto_row_value(format, row, e);
    const sto_cell *cell = sto_cell_at(cells, 1, j);
    return (reading){sto_multiply_add(x, weight_of(kind, &problem->penalties, j, cell, 0), sums.score),
                     sto_multiply_add(x * x, cell->step, sums.reach)};
}

STO_INLINE reading read_row(sto_format format, shrinkage kind, const sto_problem *problem, void *cells, sto_row row) {
    reading even = {}, odd = {};
    if (sto_is_dense(format)) {
        double score = 0, reach = 0;
#pragma omp simd reduction(+ : score, reach)
        for (int64_t e = 0; e < row.count; e++) {
            score += read_entry(format, kind, problem, cells, row, e, even).score;
            reach += read_entry(format, kind, problem, cells, row, e, even).reach;
        }
        return (reading){score, reach};
    }
    for (int64_t e = 1; e < row.count; e += 2) {
        even = read_entry(format, kind, problem, cells, row, e - 1, even);
        odd = read_entry(format, kind, problem, cells, row, e, odd);
    }
    if (row.count % 2) even = read_entry(format, kind, problem, cells, row, row.count - 1, even);
    return (reading){even.score + odd.score, even.reach + odd.reach};
}

/* An ordinary step moves a score by at most about 1, so a row that the weights have left far behind would go on pushing
 * them for many epochs. Its chance of error is now `chance`, and should be `aim`. */
STO_INLINE bool is_left_behind(double chance, double aim, double q) { return (8 * aim < chance) & (q * chance > 1); }

/* The share of the way that such a row may go: Shalev-Shwartz and Zhang's step, from a lower bound on its mismatch.
 * `stiffness` and `drag` are the entropy's least curvature and q, each times the squared length of the way. */
static double leap(double chance, double aim, double stiffness, double drag) {
    const double mismatch = chance * log(chance / sto_max(aim, 1e-300)) - chance + aim;
    return sto_min(1, sto_max(mismatch + stiffness / 2, stiffness) / (stiffness + drag));
}

STO_INLINE double step_logistic(double y, double z, double old, double q) {
    const double aim = sto_logistic_slope(y, z);
    if (is_left_behind(fabs(old), fabs(aim), q)) {
        const double length = sto_square(aim - old), steepest = sto_min(fabs(old), 0.5);
        return old + (aim - old) * leap(fabs(old), fabs(aim), length / (steepest * (1 - steepest)), q * length);
    }
    const sto_loss loss = {.family = STO_LOGISTIC};
    double slope = sto_loss_step_towards(&loss, y, aim, old, q);
    /* These steps fall well short when q is large. */
    for (int again = 0; again < 2 && q * fabs(old) > 4; again++)
        slope = sto_loss_dual_step(&loss, y, z - q * (slope - old), slope, q);
    return slope;
}

STO_INLINE void visit_one(sto_format format, shrinkage kind, const sto_problem *problem, const sto_sweep *sweep,
                          int64_t i) {
    const sto_row row = sto_row_at(format, &problem->rows, i);
    void *cells = sweep->cells;
    sto_cell *intercept = sto_cell_at(cells, 1, problem->features);
    const reading found = read_row(format, kind, problem, cells, row);
    const double old = sweep->slopes[i], share = problem->share[i];
    const double z = found.score + intercept->free[0] + (problem->offsets ? problem->offsets[i] : 0);
    const double q = share * (found.reach + intercept->step);
    const double slope = problem->loss.family == STO_LOGISTIC
                             ? step_logistic(problem->y[i], z, old, q)
                             : sto_loss_dual_step(&problem->loss, problem->y[i], z, old, q);
    if (slope == old) return;
    sweep->slopes[i] = slope;
    const double change = share * (slope - old);
    intercept->free[0] -= change * intercept->step;
#pragma GCC unroll 4
    for (int64_t e = 0; e < row.count; e++) {
        sto_cell *cell = sto_cell_at(cells, 1, sto_row_index(format, row, e));
        cell->free[0] = sto_multiply_add(-change, sto_row_value(format, row, e) * cell->step, cell->free[0]);
    }
}

/* Moves softmax slopes towards those at z, as far as the entropy's least curvature on the way allows. Leaves the
 * change, times the row's share, in `change`. */
STO_INLINE void step_softmax(const sto_problem *problem, int64_t i, const double *z, double q, double *restrict slopes,
                             double *restrict change) {
    const int64_t classes = problem->outputs;
    const int label = (int)problem->y[i];
    sto_softmax(classes, label, z, change);
    const double chance = -slopes[label], aim = -change[label];
    double length = 0, stiffness = 1e-300;
#pragma omp simd reduction(+ : length, stiffness)
    for (int k = 0; k < (int)classes; k++) {
        const double larger = sto_max(change[k], slopes[k]) + (k == label ? 1.0 : 0.0);
        change[k] -= slopes[k];
        length += change[k] * change[k];
        stiffness += change[k] * change[k] / sto_max(larger, 1e-300);
    }
    const double share = problem->share[i];
    const double fraction = is_left_behind(chance, aim, q) ? leap(chance, aim, stiffness, q * length)
                                                           : stiffness / (stiffness + q * length);
    for (int64_t k = 0; k < classes; k++) {
        slopes[k] += fraction * change[k];
        change[k] *= fraction * share;
    }
}

STO_INLINE void visit_many(sto_format format, shrinkage kind, const sto_problem *problem, const sto_sweep *sweep,
                           int64_t i) {
    const int64_t outputs = problem->outputs;
    const sto_row row = sto_row_at(format, &problem->rows, i);
    sto_cell *intercept = sto_cell_at(sweep->cells, outputs, problem->features);
    double *restrict z = sweep->scratch, *restrict change = z + outputs, q = intercept->step;
    memcpy(z, intercept->free, (size_t)outputs * sizeof *z);
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(format, row, e);
        const double x = sto_row_value(format, row, e);
        const sto_cell *cell = sto_cell_at(sweep->cells, outputs, j);
#pragma omp simd
        for (int64_t k = 0; k < outputs; k++) z[k] += x * weight_of(kind, &problem->penalties, j, cell, k);
        q += x * x * cell->step;
    }
    step_softmax(problem, i, z, problem->share[i] * q, sweep->slopes + i * outputs, change);
    for (int64_t e = 0; e <= row.count; e++) {
        sto_cell *cell = e < row.count ? sto_cell_at(sweep->cells, outputs, sto_row_index(format, row, e)) : intercept;
        const double scale = (e < row.count ? sto_row_value(format, row, e) : 1) * cell->step;
#pragma omp simd
        for (int64_t k = 0; k < outputs; k++) cell->free[k] -= scale * change[k];
    }
}

/* Each stage of the prefetch needs what the stage before brought: a row's place, its entries, then their cells. */
STO_INLINE void look_ahead(sto_format format, const sto_problem *problem, const sto_sweep *sweep, int64_t r) {
    const sto_matrix *x = &problem->rows.x;
    const int64_t last = sweep->count - 1, far = sweep->order[sto_imin(r + 16, last)];
    if (!sto_is_dense(format)) {
        __builtin_prefetch((const char *)x->row_starts +
                           (x->start_type == STO_INT32 ? 4 : 8) * sto_row_number(&problem->rows, far));
    }
    __builtin_prefetch(problem->y + far);
    __builtin_prefetch(problem->share + far);
    __builtin_prefetch(sweep->slopes + far * problem->outputs);
    sto_row_prefetch(format, sto_row_at(format, &problem->rows, sweep->order[sto_imin(r + 8, last)]));
    sto_prefetch_features(format, &problem->rows, sweep->order[sto_imin(r + 2, last)], sweep->cells,
                          sto_cell_size(problem->outputs));
}

STO_INLINE void run_as(sto_format format, shrinkage kind, bool many, const sto_sweep *shared) {
    /* Copies, which stores to the cells cannot alias. */
    const sto_sweep sweep = *shared;
    const sto_problem problem = *sweep.problem;
    for (int64_t r = 0; r < sweep.count; r++) {
        look_ahead(format, &problem, &sweep, r);
        if (many) visit_many(format, kind, &problem, &sweep, sweep.order[r]);
        if (!many) visit_one(format, kind, &problem, &sweep, sweep.order[r]);
    }
}

/* Only the common cases are compiled once per format. */
static void run(const sto_sweep *sweep) {
    const sto_penalties *penalties = &sweep->problem->penalties;
    const sto_format format = sweep->problem->rows.format;
    const bool many = sweep->problem->outputs > 1, bounded = penalties->lower.count || penalties->upper.count;
    if (bounded) {
        run_as(format, BOUNDS, many, sweep);
    } else if (many) {
        penalties->l1 > 0 ? run_as(format, THRESHOLD, true, sweep) : run_as(format, NONE, true, sweep);
    } else if (penalties->l1 > 0) {
        STO_BY_FORMAT(format, run_as, THRESHOLD, false, sweep);
    } else {
        STO_BY_FORMAT(format, run_as, NONE, false, sweep);
    }
}

const sto_sweep_kernels STO_PER_ISA(sto_sweep_kernels) = {run};
