#include "linear/rows.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"

static sto_format format_of(const sto_matrix *x) {
    const bool narrow = x->type == STO_FLOAT32;
    if (!x->row_starts) return narrow ? STO_DENSE_F32 : STO_DENSE_F64;
    if (x->index_type == STO_INT32) return !x->values ? STO_ONES_I32 : narrow ? STO_F32_I32 : STO_F64_I32;
    return !x->values ? STO_ONES_I64 : narrow ? STO_F32_I64 : STO_F64_I64;
}

static sto_status check_shape(const sto_matrix *x, sto_error *error) {
    if (x->rows < 0 || x->columns < 0) {
        return STO_FAIL(error, STO_ERROR_DATA, "a matrix cannot have %lld rows and %lld columns", (long long)x->rows,
                        (long long)x->columns);
    }
    if (x->row_starts) {
        return x->indices || x->entries == 0 ? STO_OK : STO_FAIL(error, STO_ERROR_DATA, "the CSR indices are NULL");
    }
    if (x->stride < x->columns) {
        return STO_FAIL(error, STO_ERROR_DATA, "the stride, %lld, is below the column count, %lld",
                        (long long)x->stride, (long long)x->columns);
    }
    return x->values || !x->rows || !x->columns ? STO_OK : STO_FAIL(error, STO_ERROR_DATA, "the values are NULL");
}

static sto_status check_row_starts(const sto_matrix *x, sto_error *error) {
    for (int64_t i = 0, previous = 0; x->row_starts && i <= x->rows; i++) {
        const int64_t start = sto_row_start(x, i);
        if (start < previous || start > x->entries) {
            return STO_FAIL(error, STO_ERROR_DATA, "row_starts[%lld] is %lld, but must be from %lld to %lld",
                            (long long)i, (long long)start, (long long)previous, (long long)x->entries);
        }
        previous = start;
    }
    return STO_OK;
}

static sto_status check_subset(const sto_rows *rows, sto_error *error) {
    if (rows->count < 0) return STO_FAIL(error, STO_ERROR_DATA, "subset_size is %lld", (long long)rows->count);
    for (int64_t i = 0; rows->subset && i < rows->count; i++) {
        if (rows->subset[i] >= 0 && rows->subset[i] < rows->x.rows) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "subset[%lld] is %lld, but there are %lld rows", (long long)i,
                        (long long)rows->subset[i], (long long)rows->x.rows);
    }
    return STO_OK;
}

sto_status sto_rows_init(sto_rows *rows, const sto_matrix *x, const int64_t *subset, int64_t subset_size,
                         sto_error *error) {
    *rows = (sto_rows){.x = *x, .format = format_of(x), .subset = subset, .count = subset ? subset_size : x->rows};
    if (!x->stride) rows->x.stride = x->columns;
    STO_TRY(check_shape(&rows->x, error));
    STO_TRY(check_row_starts(x, error));
    return check_subset(rows, error);
}

static sto_status check_row(const sto_rows *rows, int64_t i, sto_error *error) {
    const sto_row row = sto_row_at(rows->format, rows, i);
    for (int64_t e = 0; e < row.count; e++) {
        const long long column = sto_row_index(rows->format, row, e);
        const double value = sto_row_value(rows->format, row, e);
        if (column < 0 || column >= rows->x.columns) {
            return STO_FAIL_AT(error, sto_row_number(rows, i), "index %lld is outside the %lld columns", column,
                               (long long)rows->x.columns);
        }
        if (!isfinite(value))
            return STO_FAIL_AT(error, sto_row_number(rows, i), "column %lld is %s", column,
                               isnan(value) ? "NaN" : "infinity");
    }
    return STO_OK;
}

sto_status sto_rows_find_fault(const sto_rows *rows, sto_error *error) {
    for (int64_t i = 0; i < rows->count; i++) STO_TRY(check_row(rows, i, error));
    return STO_OK;
}

static int compare_indices(const void *a, const void *b) { return *(const int32_t *)a - *(const int32_t *)b; }

/* Returns the count of distinct indices. `sums` has a zero for each column, and is left so. */
static int64_t write_sorted(sto_format format, sto_row row, double *sums, int32_t *indices, double *values) {
    for (int64_t e = 0; e < row.count; e++) {
        indices[e] = (int32_t)sto_row_index(format, row, e);
        sums[indices[e]] += sto_row_value(format, row, e);
    }
    qsort(indices, (size_t)row.count, sizeof *indices, compare_indices);
    int64_t count = 0;
    for (int64_t e = 0; e < row.count; e++) {
        if (count > 0 && indices[e] == indices[count - 1]) continue;
        indices[count] = indices[e];
        values[count++] = sums[indices[e]];
        sums[indices[e]] = 0;
    }
    return count;
}

sto_status sto_rows_sort(sto_rows *rows, sto_watch *watch, sto_arena *arena, sto_error *error) {
    int64_t entries = 0;
    for (int64_t i = 0; i < rows->count; i++) entries += sto_row_at(rows->format, rows, i).count;
    int64_t *starts = STO_NEW(arena, int64_t, rows->count + 1);
    int32_t *indices = STO_NEW(arena, int32_t, entries);
    double *values = STO_NEW(arena, double, entries), *sums = STO_NEW(arena, double, rows->x.columns);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);

    for (int64_t i = 0; i < rows->count; i++) {
        if (i % 64 == 0 && sto_watch_cancelled(watch)) return STO_CANCELLED(error);
        STO_TRY(check_row(rows, i, error));
        const sto_row row = sto_row_at(rows->format, rows, i);
        starts[i + 1] = starts[i] + write_sorted(rows->format, row, sums, indices + starts[i], values + starts[i]);
    }
    const sto_matrix sorted = {.rows = rows->count,
                               .columns = rows->x.columns,
                               .values = values,
                               .row_starts = starts,
                               .indices = indices,
                               .entries = entries,
                               .start_type = STO_INT64,
                               .index_type = STO_INT32};
    return sto_rows_init(rows, &sorted, nullptr, 0, error);
}

void sto_rows_imply_ones(sto_rows *rows) {
    rows->x.values = nullptr;
    rows->format = format_of(&rows->x);
}
