#include "linear/newton/coordinate.h"

#include "base/error.h"
#include "base/random.h"

/* Without `rows`, only counts the entries of the columns whose cursor is not negative. */
STO_INLINE void transpose_as(sto_format format, const sto_problem *problem, int64_t *cursors, uint32_t *rows,
                             double *values) {
    for (int64_t i = 0; i < problem->rows.count && (i % 256 || !sto_watch_cancelled(problem->watch)); i++) {
        const sto_row row = sto_row_at(format, &problem->rows, i);
        for (int64_t e = 0; e <= row.count; e++) {
            const int64_t j = e < row.count ? sto_row_index(format, row, e) : problem->features;
            if (cursors[j] < 0) continue;
            const int64_t at = cursors[j]++;
            if (!rows) continue;
            rows[at] = (uint32_t)i;
            values[at] = e < row.count ? sto_row_value(format, row, e) : 1;
        }
    }
}

static bool holds(const sto_column_copy *copy, int64_t j) {
    return copy->starts && copy->starts[j + 1] > copy->starts[j];
}

static sto_status copy_columns(sto_column_copy *copy, const sto_local *local, int64_t *cursors, sto_error *error) {
    const sto_problem *problem = local->problem;
    for (int64_t j = 0; j <= problem->features; j++) cursors[j] = holds(copy, j) ? 0 : -1;
    for (int64_t c = 0; c < local->count; c++) cursors[local->chosen[c]] = 0;
    sto_arena_free(&copy->arena);
    copy->starts = STO_NEW(&copy->arena, int64_t, problem->features + 2);
    if (!copy->starts) return STO_OUT_OF_MEMORY(error);

    STO_BY_FORMAT(problem->rows.format, transpose_as, problem, cursors, nullptr, nullptr);
    for (int64_t j = 0; j <= problem->features; j++) {
        copy->starts[j + 1] = copy->starts[j] + sto_imax(cursors[j], 0);
        if (cursors[j] >= 0) cursors[j] = copy->starts[j];
    }
    copy->rows = STO_NEW(&copy->arena, uint32_t, copy->starts[problem->features + 1]);
    copy->values = STO_NEW(&copy->arena, double, copy->starts[problem->features + 1]);
    if (copy->arena.failed) return STO_OUT_OF_MEMORY(error);
    STO_BY_FORMAT(problem->rows.format, transpose_as, problem, cursors, copy->rows, copy->values);
    for (int64_t j = 0; j < problem->features; j++) {
        const double centre = sto_centre(problem, j);
        for (int64_t at = copy->starts[j]; centre != 0 && at < copy->starts[j + 1]; at++) copy->values[at] -= centre;
    }
    return STO_OK;
}

/* A row, as one output sees it. For softmax the stiffness is share·probability, and otherwise share·curvature. */
typedef struct row_state {
    double stiffness, moved;
} row_state;

typedef struct descent {
    const sto_column_copy *copy;
    const sto_local *local;
    row_state *rows;    /* by output */
    double *mean_moved; /* softmax: each row's score moves, weighted by share·probability */
    double *diagonal;   /* per unknown ... */
    double *added;      /* ... and how much of it is not from the rows */
    double scale;       /* makes this worker's rows stand for all */
    int64_t *order;
    double *step;
} descent;

static void measure_curvature(descent *self) {
    const sto_local *local = self->local;
    const sto_problem *problem = local->problem;
    const int64_t count = problem->rows.count;
    for (int64_t k = 0; k < problem->outputs; k++) {
        row_state *rows = self->rows + k * count;
        for (int64_t i = 0; i < count; i++) {
            rows[i].stiffness = problem->share[i] *
                                (self->mean_moved ? sto_probability_at(local, i, k)
                                                  : sto_curvature_at(problem, local->slopes, local->smoothing, i, 0));
        }
        for (int64_t c = 0; c < local->count && !sto_watch_cancelled(problem->watch); c++) {
            const int64_t j = local->chosen[c];
            double sum = 0;
            for (int64_t at = self->copy->starts[j]; at < self->copy->starts[j + 1]; at++) {
                const uint32_t i = self->copy->rows[at];
                const double others = self->mean_moved ? 1 - rows[i].stiffness / problem->share[i] : 1;
                sum += sto_square(self->copy->values[at]) * rows[i].stiffness * others;
            }
            self->diagonal[c * problem->outputs + k] = self->added[c * problem->outputs + k] = sum;
        }
    }
}

/* A feature that this worker rarely sees would seem to have no curvature, so it gets at least the team's. */
static void add_curvature(descent *self) {
    const sto_local *local = self->local;
    const sto_problem *problem = local->problem;
    sto_link_sum(problem->link, self->added, local->count * problem->outputs);
    for (int64_t u = 0; u < local->count * problem->outputs; u++) {
        const double own = self->scale * self->diagonal[u];
        self->added[u] = sto_max(self->added[u] - own, 0) +
                         local->damping * sto_spread(problem, local->chosen[u / problem->outputs]);
        self->diagonal[u] = own + self->added[u];
    }
}

/* What the moves so far have added to the loss's gradient along one column. */
static double gradient_change(const descent *self, const row_state *rows, sto_span column) {
    const uint32_t *numbers = self->copy->rows;
    const double *values = self->copy->values, *share = self->local->problem->share;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t at = column.begin; at < column.end; at++)
        sum += values[at] * rows[numbers[at]].stiffness * rows[numbers[at]].moved;
    for (int64_t at = column.begin; self->mean_moved && at < column.end; at++) {
        sum -= values[at] * rows[numbers[at]].stiffness * self->mean_moved[numbers[at]] / share[numbers[at]];
    }
    return sum;
}

/* Minimises the model over one unknown, and returns about twice the gain. */
static double descend(descent *self, int64_t unknown) {
    const sto_local *local = self->local;
    const sto_problem *problem = local->problem;
    const int64_t j = local->chosen[unknown / problem->outputs], k = unknown % problem->outputs,
                  at = j * problem->outputs + k;
    const sto_span column = {self->copy->starts[j], self->copy->starts[j + 1]};
    row_state *rows = self->rows + k * problem->rows.count;

    const sto_term term = sto_term_of(&problem->penalties, j);
    const double x = local->weights[at] + self->step[at], curvature = self->diagonal[unknown];
    const double slope = sto_centred_gradient(problem, local->gradient, j, k) +
                         self->scale * gradient_change(self, rows, column) + self->added[unknown] * self->step[at];
    const double best = sto_term_minimiser(term, curvature, curvature * x - slope), change = best - x;
    if (change == 0 || !isfinite(change)) return 0;

    self->step[at] = best - local->weights[at];
    for (int64_t e = column.begin; e < column.end; e++)
        rows[self->copy->rows[e]].moved += change * self->copy->values[e];
    for (int64_t e = column.begin; self->mean_moved && e < column.end; e++) {
        self->mean_moved[self->copy->rows[e]] += change * self->copy->values[e] * rows[self->copy->rows[e]].stiffness;
    }
    return (curvature + term.l2) * change * change;
}

/* Averages where the steps end, so that a weight that all the workers take to zero gets there exactly. */
static void average_steps(const descent *self) {
    const sto_local *local = self->local;
    const int64_t outputs = local->problem->outputs, unknowns = local->count * outputs;
    double *ends = self->diagonal;
    for (int64_t u = 0; u < unknowns; u++) {
        const int64_t at = local->chosen[u / outputs] * outputs + u % outputs;
        ends[u] = local->problem->own_share * (local->weights[at] + self->step[at]);
    }
    sto_link_sum(local->problem->link, ends, unknowns);
    for (int64_t u = 0; u < unknowns; u++) {
        const int64_t at = local->chosen[u / outputs] * outputs + u % outputs;
        self->step[at] = ends[u] - local->weights[at];
    }
}

static sto_status run(sto_column_copy *copy, const sto_local *local, uint64_t key, int most_sweeps, double patience,
                      double *step, sto_arena *arena, sto_error *error) {
    const sto_problem *problem = local->problem;
    const int64_t unknowns = local->count * problem->outputs;
    int64_t *cursors = STO_NEW(arena, int64_t, problem->features + 1);
    descent self = {.copy = copy,
                    .local = local,
                    .rows = STO_NEW(arena, row_state, sto_score_count(problem)),
                    .mean_moved = problem->outputs > 1 ? STO_NEW(arena, double, problem->rows.count) : nullptr,
                    .diagonal = STO_NEW(arena, double, unknowns),
                    .added = STO_NEW(arena, double, unknowns),
                    .scale = problem->rows.count ? 1 / problem->own_share : 0,
                    .order = STO_NEW(arena, int64_t, unknowns),
                    .step = step};
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    bool held = true;
    for (int64_t c = 0; c < local->count; c++) held &= holds(copy, local->chosen[c]);
    if (!held && !sto_watch_cancelled(problem->watch)) STO_TRY(copy_columns(copy, local, cursors, error));
    measure_curvature(&self);
    add_curvature(&self);

    double gain = 1, total = 0;
    for (int sweep = 0; sweep < most_sweeps && gain > patience * total; sweep++) {
        sto_permutation(sto_random(key, (uint64_t)sweep), self.order, unknowns);
        gain = 0;
        for (int64_t u = 0; u < unknowns && (u % 16 || !sto_watch_cancelled(problem->watch)); u++)
            gain += descend(&self, self.order[u]);
        total += gain;
    }
    if (problem->link) average_steps(&self);
    return STO_OK;
}

sto_status sto_coordinate_step(sto_column_copy *copy, const sto_local *local, uint64_t key, int most_sweeps,
                               double patience, double *step, sto_error *error) {
    if (local->problem->rows.count > UINT32_MAX) {
        return STO_FAIL(error, STO_ERROR_LIMIT, "coordinate descent takes at most %u rows", UINT32_MAX);
    }
    sto_arena arena = {};
    const sto_status status = run(copy, local, key, most_sweeps, patience, step, &arena, error);
    sto_arena_free(&arena);
    return status;
}
