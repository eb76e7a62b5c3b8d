#include "linear/sdca/screen.h"

enum { ENTRIES_PER_THREAD = 200000, ROWS_PER_CHECK = 1024 };

/* A copy takes the features whose pull is NEAR their penalty, and serves until that of another is CLOSE to it. */
static constexpr double NEAR = 0.65;
static constexpr double CLOSE = 0.88;
static constexpr double MOST_KEPT = 0.8;

static bool is_pulled(const sto_problem *problem, const double *gradient, int64_t j, double share) {
    const sto_term term = sto_term_of(&problem->penalties, j);
    bool pulled = term.lower > 0 || term.upper < 0;
    for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++) {
        const bool open = gradient[at] < 0 ? term.upper > 0 : term.lower < 0;
        pulled |= open && fabs(gradient[at]) >= share * term.l1;
    }
    return pulled;
}

/* Returns the share of the entries that are kept. */
static double mark_features(const sto_problem *problem, const double *weights, const double *gradient, bool *kept) {
    double mass = 0, kept_mass = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        kept[j] = is_pulled(problem, gradient, j, NEAR);
        for (int64_t k = 0; k < problem->outputs; k++) kept[j] |= weights[j * problem->outputs + k] != 0;
        mass += problem->columns[j].mass;
        kept_mass += kept[j] * problem->columns[j].mass;
    }
    return kept_mass / mass;
}

typedef struct copying {
    const sto_problem *problem;
    const bool *kept;
    int64_t *starts;
    int32_t *indices; /* null while the rows are only being measured */
    void *values;
    bool narrow; /* the values are floats */
} copying;

/* Each entry is written whether it is kept or not, since a branch on that could not be foreseen. */
STO_INLINE void copy_row(sto_format format, copying job, int64_t i) {
    const sto_row row = sto_row_at(format, &job.problem->rows, i);
    for (int64_t e = 0, at = job.starts[i], end = job.starts[i + 1]; at < end; e++) {
        const int64_t j = sto_row_index(format, row, e);
        job.indices[at] = (int32_t)j;
        if (sto_value_bytes(format) && job.narrow) ((float *)job.values)[at] = (float)sto_row_value(format, row, e);
        if (sto_value_bytes(format) && !job.narrow) ((double *)job.values)[at] = sto_row_value(format, row, e);
        at += job.kept[j];
    }
}

STO_INLINE void measure_row(sto_format format, copying job, int64_t i) {
    const sto_row row = sto_row_at(format, &job.problem->rows, i);
    int64_t count = 0;
    for (int64_t e = 0; e < row.count; e++) count += job.kept[sto_row_index(format, row, e)];
    job.starts[i + 1] = count;
}

STO_INLINE void visit_rows(sto_format format, copying job, sto_span span) {
    for (int64_t i = span.begin; i < span.end; i++) {
        if (i % ROWS_PER_CHECK == 0 && sto_watch_cancelled(job.problem->watch)) return;
        job.indices ? copy_row(format, job, i) : measure_row(format, job, i);
    }
}

static void visit_part(void *context, int part, int parts) {
    const copying *job = context;
    STO_BY_FORMAT(job->problem->rows.format, visit_rows, *job, sto_share(job->problem->rows.count, part, parts));
}

/* Rounding the copy's values only moves the point that is offered, and by far less than an ordinary tolerance. */
static bool floats_will_do(const sto_problem *problem) {
    return problem->rows.x.type == STO_FLOAT32 || problem->settings->tol >= 1e-5;
}

/* The room is for every entry, so that it serves the whole path. Only what is written costs anything. */
static bool reserve(sto_screen *self, const sto_problem *problem) {
    if (self->kept) return !self->arena.failed;

    self->kept = STO_NEW(&self->arena, bool, problem->features);
    self->starts = STO_NEW(&self->arena, int64_t, problem->rows.count + 1);
    self->indices = STO_NEW(&self->arena, int32_t, problem->entries);
    if (sto_value_bytes(problem->rows.format))
        self->values =
            sto_arena_alloc(&self->arena, problem->entries, floats_will_do(problem) ? sizeof(float) : sizeof(double));
    return !self->arena.failed;
}

static bool copy_rows(sto_screen *self, const sto_problem *problem) {
    const int64_t rows = problem->rows.count;
    const int parts = sto_pool_parts(problem->pool, (double)problem->entries, ENTRIES_PER_THREAD);
    copying job = {problem, self->kept, self->starts, nullptr, self->values, floats_will_do(problem)};
    sto_pool_run(problem->pool, parts, visit_part, &job);
    if (sto_watch_cancelled(problem->watch)) return false;
    for (int64_t i = 0; i < rows; i++) job.starts[i + 1] += job.starts[i];
    job.indices = self->indices;
    sto_pool_run(problem->pool, parts, visit_part, &job);

    const sto_matrix x = {.rows = rows,
                          .columns = problem->features,
                          .values = job.values,
                          .type = job.narrow ? STO_FLOAT32 : STO_FLOAT64,
                          .row_starts = job.starts,
                          .indices = job.indices,
                          .entries = job.starts[rows],
                          .start_type = STO_INT64,
                          .index_type = STO_INT32};
    self->problem = *problem;
    return !sto_watch_cancelled(problem->watch) &&
           sto_rows_init(&self->problem.rows, &x, nullptr, 0, nullptr) == STO_OK;
}

static bool pulls_another(const sto_screen *self, const double *gradient, double share) {
    for (int64_t j = 0; j < self->problem.features; j++) {
        if (!self->kept[j] && is_pulled(&self->problem, gradient, j, share)) return true;
    }
    return false;
}

void sto_screen_choose(sto_screen *screen, const sto_problem *problem, const double *weights, const double *gradient) {
    screen->problem.penalties = problem->penalties;
    if (screen->in_use && !pulls_another(screen, gradient, CLOSE)) return;
    const bool may_copy = problem->penalties.l1 > 0 && !problem->link && !problem->settings->on_disk;
    screen->in_use = may_copy && reserve(screen, problem) &&
                     mark_features(problem, weights, gradient, screen->kept) <= MOST_KEPT && copy_rows(screen, problem);
}

bool sto_screen_is_breached(const sto_screen *screen, const double *gradient) {
    return screen->in_use && pulls_another(screen, gradient, 1);
}
