#include "linear/narrowing.h"

#include "base/error.h"

/* Within these the copy is smaller than the solver's state for the features that it removes. */
enum { FEWEST_FEATURES = 10000, MOST_ENTRIES_PER_FEATURE = 8, ROWS_PER_CHECK = 1024 };

/* A feature's column is that of its block, plus a byte. Both tables then stay in the cache. */
enum { BLOCK = 128, LONE = 255 };

typedef struct copy {
    uint8_t *places; /* per feature: first how many rows hold it, up to 2; then its column's byte, or LONE */
    int32_t *block_columns;
    int64_t *starts;
    int32_t *indices;
    double *values;
    sto_origin *origins;
    int64_t columns, origin_count;
    bool sound;
} copy;

static bool may_pay(const sto_problem *problem) {
    const sto_rows *rows = &problem->rows;
    const sto_penalties *penalties = &problem->penalties;
    if (sto_is_dense(rows->format) || problem->features < FEWEST_FEATURES || problem->link) return false;
    if (problem->settings->solver != STO_SOLVER_AUTO || problem->settings->constraint) return false;
    if (penalties->factors.count || penalties->scales.count || penalties->lower.count || penalties->upper.count)
        return false;
    const double entries = (double)rows->x.entries / (double)rows->x.rows * (double)rows->count;
    return entries + (double)rows->count < MOST_ENTRIES_PER_FEATURE * (double)problem->features;
}

/* Returns the number of entries, or -1 if an index is out of range or does not rise. */
STO_INLINE int64_t count_holders(sto_format format, const sto_problem *problem, uint8_t *restrict holders) {
    int64_t entries = 0;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        if (i % ROWS_PER_CHECK == 0 && sto_watch_cancelled(problem->watch)) return -1;
        const sto_row row = sto_row_at(format, &problem->rows, i);
        for (int64_t e = 0, previous = -1; e < row.count; e++) {
            const int64_t j = sto_row_index(format, row, e);
            if (j <= previous || j >= problem->features) return -1;
            holders[j] += holders[j] < 2;
            previous = j;
        }
        entries += row.count;
    }
    return entries;
}

/* Each is written whether it is wanted or not, since a branch on that could not be foreseen. */
static void place_columns(copy *self, int64_t features, int least_holders) {
    uint8_t *restrict places = self->places;
    sto_origin *restrict origins = self->origins;
    int32_t columns = 0;
    for (int32_t first = 0; first < features; first += (int32_t)sto_imin(BLOCK, features - first)) {
        const int32_t block_column = self->block_columns[first / BLOCK] = columns;
        for (int32_t j = first; j < sto_imin((int64_t)first + BLOCK, features); j++) {
            const bool kept = places[j] >= least_holders;
            origins[columns] = (sto_origin){j, columns, 1};
            places[j] = kept ? (uint8_t)(columns - block_column) : LONE;
            columns += kept;
        }
    }
    self->origin_count = self->columns = columns;
}

/* Makes a unit vector of a row's lone features, which are given by their entries' numbers. Returns their length. */
STO_INLINE double fold(sto_format format, sto_row row, sto_origin *lone, int64_t count, int64_t column) {
    double squares = 0;
    for (int64_t l = 0; l < count; l++) squares += sto_square(sto_row_value(format, row, lone[l].feature));
    const double length = sqrt(squares);
    for (int64_t l = 0; l < count; l++) {
        const int64_t e = lone[l].feature;
        lone[l] = (sto_origin){(int32_t)sto_row_index(format, row, e), (int32_t)column,
                               sto_row_value(format, row, e) / length};
    }
    return length;
}

STO_INLINE void copy_row(sto_format format, copy *self, sto_row row, int64_t i) {
    const copy to = *self;
    sto_origin *lone = to.origins + to.origin_count;
    int64_t at = to.starts[i], lone_count = 0;
    double size = 0;
    for (int64_t e = 0; e < row.count; e++) {
        const uint32_t j = (uint32_t)sto_row_index(format, row, e);
        const uint8_t place = to.places[j];
        to.indices[at] = to.block_columns[j / BLOCK] + place;
        size += fabs(to.values[at] = sto_row_value(format, row, e));
        lone[lone_count].feature = (int32_t)e;
        at += place != LONE;
        lone_count += place == LONE;
    }
    to.values[at] = fold(format, row, lone, lone_count, to.columns);
    if (to.values[at] > 0) {
        to.indices[at++] = (int32_t)self->columns++;
        self->origin_count += lone_count;
    }
    to.starts[i + 1] = at;
    self->sound &= size < 1e90;
}

STO_INLINE void copy_rows(sto_format format, copy *self, const sto_problem *problem) {
    for (int64_t i = 0; i < problem->rows.count && self->sound; i++) {
        copy_row(format, self, sto_row_at(format, &problem->rows, i), i);
        if (i % ROWS_PER_CHECK == 0 && sto_watch_cancelled(problem->watch)) self->sound = false;
    }
}

static sto_status narrow(sto_problem *problem, int least_holders, copy *self, sto_arena *arena,
                         sto_narrowing *narrowing, sto_error *error) {
    const int64_t rows = problem->rows.count;
    const int64_t entries = STO_BY_FORMAT(problem->rows.format, count_holders, problem, self->places);
    int64_t used = 0, kept = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        used += self->places[j] > 0;
        kept += self->places[j] >= least_holders;
    }
    if (entries < 0 || kept + sto_imin(used - kept, rows) > problem->features / 2) return STO_OK;

    self->starts = STO_NEW(arena, int64_t, rows + 1);
    self->indices = STO_NEW(arena, int32_t, entries + 1);
    self->values = STO_NEW(arena, double, entries + 1);
    self->origins = STO_NEW(arena, sto_origin, used + 1);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    place_columns(self, problem->features, least_holders);
    STO_BY_FORMAT(problem->rows.format, copy_rows, self, problem);
    if (!self->sound) return STO_OK;

    const sto_matrix x = {.rows = rows,
                          .columns = self->columns,
                          .values = self->values,
                          .row_starts = self->starts,
                          .indices = self->indices,
                          .entries = self->starts[rows],
                          .start_type = STO_INT64,
                          .index_type = STO_INT32};
    *narrowing = (sto_narrowing){self->origins, self->origin_count, entries};
    problem->features = problem->penalties.features = self->columns;
    return sto_rows_init(&problem->rows, &x, nullptr, 0, error);
}

sto_status sto_narrow(sto_problem *problem, sto_narrowing_way way, sto_arena *arena, sto_narrowing *narrowing,
                      sto_error *error) {
    *narrowing = (sto_narrowing){.count = problem->features};
    if (way == STO_KEEP_COLUMNS || !may_pay(problem)) return STO_OK;
    sto_arena scratch = {};
    copy self = {.places = STO_NEW(&scratch, uint8_t, problem->features),
                 .block_columns = STO_NEW(&scratch, int32_t, problem->features / BLOCK + 1),
                 .sound = true};
    const sto_status status = !scratch.failed
                                  ? narrow(problem, way == STO_DROP_AND_FOLD ? 2 : 1, &self, arena, narrowing, error)
                                  : STO_OUT_OF_MEMORY(error);
    sto_arena_free(&scratch);
    return status;
}
