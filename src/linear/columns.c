#include "linear/columns.h"

#include "base/error.h"
#include "linear/team/pooling.h"

enum { SAMPLED_ROWS = 64, ENTRIES_PER_CHECK = 1 << 20, WORK_PER_THREAD = 100000 };

typedef struct part {
    sto_moments *moments;
    sto_scan found;
} part;

typedef struct survey {
    const sto_problem *problem;
    sto_column *columns;
    int64_t entries; /* about how many there are */
    double share;    /* of these rows among all the workers' */
    int count;
    part *parts;
} survey;

static void add_findings(sto_scan *total, sto_scan more) {
    total->entries += more.entries;
    total->irregular |= more.irregular;
    total->only_ones &= more.only_ones;
}

/* A column whose offset dwarfs its spread has an entry in every row, so the first row supplies the shifts. */
static void shift_by_first_row(const sto_rows *rows, sto_moments *moments) {
    const sto_row row = sto_row_at(rows->format, rows, 0);
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(rows->format, row, e);
        if (j >= 0 && j < rows->x.columns) moments[j].shift = sto_row_value(rows->format, row, e);
    }
}

static void scan_part(void *context, int index, int count) {
    const survey *job = context;
    const sto_problem *problem = job->problem;
    part *self = &job->parts[index];
    shift_by_first_row(&problem->rows, self->moments);
    self->found = (sto_scan){.only_ones = true};
    const sto_span span = sto_share(problem->rows.count, index, count);
    const int64_t stride = ENTRIES_PER_CHECK / (job->entries / problem->rows.count + 1) + 1;
    for (int64_t begin = span.begin; begin < span.end && !sto_watch_cancelled(problem->watch); begin += stride) {
        const sto_span block = {begin, sto_imin(begin + stride, span.end)};
        add_findings(&self->found, problem->row_kernels->scan(&problem->rows, block, problem->share, self->moments));
    }
}

static sto_column column_of(sto_moments m, bool dense) {
    const double mass = m.mass > 1 - 1e-9 ? 1 : m.mass;
    if (mass == 0) return (sto_column){};
    const double absent = dense ? 0 : 1 - mass; /* zeros, which the sums have not seen */
    const double sum = m.sum - absent * m.shift, squares = m.squares + absent * m.shift * m.shift;
    return (sto_column){.mean = m.shift + sum, .variance = sto_max(squares - sum * sum, 1e-15 * squares), .mass = mass};
}

static void merge_part(void *context, int index, int count) {
    const survey *job = context;
    const sto_span span = sto_share(job->problem->features, index, count);
    for (int64_t j = span.begin; j < span.end; j++) {
        sto_moments total = job->parts[0].moments[j];
        for (int p = 1; p < job->count; p++) {
            total.mass += job->parts[p].moments[j].mass;
            total.sum += job->parts[p].moments[j].sum;
            total.squares += job->parts[p].moments[j].squares;
        }
        total = (sto_moments){total.shift, total.mass / job->share, total.sum / job->share, total.squares / job->share};
        job->columns[j] = column_of(total, sto_is_dense(job->problem->rows.format));
    }
}

static sto_status scan(const sto_problem *problem, sto_column *columns, sto_scan *found, sto_error *error) {
    const sto_rows *rows = &problem->rows;
    *found = (sto_scan){};
    if (rows->count == 0) return STO_OK;
    const int64_t per_row = sto_is_dense(rows->format) ? problem->features : rows->x.entries / rows->x.rows + 1;
    survey job = {
        .problem = problem, .columns = columns, .entries = per_row * rows->count, .share = problem->own_share};
    job.count = sto_pool_parts(problem->pool, (double)job.entries, (double)(WORK_PER_THREAD + 4 * problem->features));

    sto_arena scratch = {};
    job.parts = STO_NEW(&scratch, part, job.count);
    for (int p = 0; p < job.count && !scratch.failed; p++) {
        job.parts[p].moments = STO_NEW(&scratch, sto_moments, problem->features);
    }
    const bool failed = scratch.failed;
    if (!failed) {
        sto_pool_run(problem->pool, job.count, scan_part, &job);
        sto_pool_run(problem->pool, job.count, merge_part, &job);
        *found = (sto_scan){.only_ones = true};
        for (int p = 0; p < job.count; p++) add_findings(found, job.parts[p].found);
    }
    sto_arena_free(&scratch);
    if (failed) return STO_OUT_OF_MEMORY(error);
    return sto_watch_cancelled(problem->watch) ? STO_CANCELLED(error) : STO_OK;
}

static sto_status check_sizes(const sto_problem *problem, sto_error *error) {
    for (int64_t j = 0; j < problem->features; j++) {
        if (sto_mean_square(problem->columns[j]) < 1e200) continue;
        STO_TRY(sto_rows_find_fault(&problem->rows, error));
        STO_TRY(sto_link_check(problem->link, error));
        return STO_FAIL(error, STO_ERROR_LIMIT, "column %lld has values beyond ±1e100", (long long)j);
    }
    return STO_OK;
}

/* Takes the second largest of each column's squares in a few rows. */
static sto_status find_usual_squares(sto_problem *problem, sto_arena *arena, sto_error *error) {
    bool large = false;
    for (int64_t j = 0; j < problem->features; j++) large |= problem->columns[j].variance > 1e6;
    if (!large) return STO_OK;
    double *largest = STO_NEW(arena, double, problem->features),
           *second = STO_NEW(arena, double, problem->features + 1);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    const sto_rows *rows = &problem->rows;
    for (int64_t i = 0; i < rows->count; i += rows->count / SAMPLED_ROWS + 1) {
        const sto_row row = sto_row_at(rows->format, rows, i);
        for (int64_t e = 0; e < row.count; e++) {
            const int64_t j = sto_row_index(rows->format, row, e);
            const double square = sto_square(sto_row_value(rows->format, row, e));
            second[j] = sto_max(second[j], sto_min(square, largest[j]));
            largest[j] = sto_max(largest[j], square);
        }
    }
    sto_link_adopt(problem->link, second, problem->features);
    problem->usual_squares = second;
    return STO_OK;
}

sto_status sto_measure_columns(sto_problem *problem, sto_arena *arena, sto_error *error) {
    sto_column *columns = STO_NEW(arena, sto_column, problem->features + 1);
    if (!columns) return STO_OUT_OF_MEMORY(error);
    columns[problem->features] = (sto_column){.mean = 1, .mass = 1};
    problem->columns = columns;

    sto_scan found;
    STO_TRY(scan(problem, columns, &found, error));
    if (found.irregular) {
        STO_TRY(sto_rows_sort(&problem->rows, problem->watch, arena, error));
        STO_TRY(scan(problem, columns, &found, error));
    }
    problem->entries = found.entries;
    problem->all_entries = (int64_t)sto_link_total(problem->link, (double)found.entries);
    STO_TRY(sto_pool_columns(problem->link, problem->own_share, columns, problem->features, error));
    if (found.only_ones) sto_rows_imply_ones(&problem->rows);
    for (int64_t j = 0; j < problem->features; j++) problem->used_columns += columns[j].mass > 0;
    STO_TRY(check_sizes(problem, error));
    return find_usual_squares(problem, arena, error);
}
