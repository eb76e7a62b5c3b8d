/* The rows that a solver reads: a borrowed matrix, or a subset of one. */
#ifndef STO_LINEAR_ROWS_H
#define STO_LINEAR_ROWS_H

#include <math.h>

#include "base/arena.h"
#include "base/numeric.h"
#include "base/watch.h"

/* Sparse formats are named by value type, then index type. */
typedef enum sto_format {
    STO_DENSE_F64,
    STO_DENSE_F32,
    STO_F64_I32,
    STO_F32_I32,
    STO_ONES_I32,
    STO_F64_I64,
    STO_F32_I64,
    STO_ONES_I64
} sto_format;

typedef struct sto_rows {
    sto_matrix x;
    sto_format format;
    const int64_t *subset; /* the matrix row at each position, or null */
    int64_t count;
} sto_rows;

typedef struct sto_row {
    const void *values, *indices;
    int64_t count;
} sto_row;

/* Checks the shape, the subset and the row starts. Indices and values are not read. */
sto_status sto_rows_init(sto_rows *rows, const sto_matrix *x, const int64_t *subset, int64_t subset_size,
                         sto_error *error);

/* The slow check that names the first index out of range, NaN or infinity. */
sto_status sto_rows_find_fault(const sto_rows *rows, sto_error *error);

/* Replaces sparse rows by a copy in `arena` whose indices rise, with repeats summed. Checks them as it goes. */
sto_status sto_rows_sort(sto_rows *rows, sto_watch *watch, sto_arena *arena, sto_error *error);

/* Stops reading the values of sparse rows that hold only ones. */
void sto_rows_imply_ones(sto_rows *rows);

/* Calls an inline function with the format as a constant, so that it compiles to one loop per format. */
#define STO_BY_FORMAT(format, function, ...)                                                                           \
    ((format) == STO_F64_I32     ? function(STO_F64_I32, __VA_ARGS__)                                                  \
     : (format) == STO_F32_I32   ? function(STO_F32_I32, __VA_ARGS__)                                                  \
     : (format) == STO_ONES_I32  ? function(STO_ONES_I32, __VA_ARGS__)                                                 \
     : (format) == STO_DENSE_F64 ? function(STO_DENSE_F64, __VA_ARGS__)                                                \
     : (format) == STO_DENSE_F32 ? function(STO_DENSE_F32, __VA_ARGS__)                                                \
     : (format) == STO_F64_I64   ? function(STO_F64_I64, __VA_ARGS__)                                                  \
     : (format) == STO_F32_I64   ? function(STO_F32_I64, __VA_ARGS__)                                                  \
                                 : function(STO_ONES_I64, __VA_ARGS__))

/* a·b + c. Left to itself the compiler fuses these in some formats' loops and not others, which changes the bits. */
STO_INLINE double sto_multiply_add(double a, double b, double c) {
#if defined(__FMA__) || defined(__aarch64__)
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

STO_INLINE bool sto_is_dense(sto_format format) { return format <= STO_DENSE_F32; }

STO_INLINE int sto_index_bytes(sto_format format) { return sto_is_dense(format) ? 0 : format < STO_F64_I64 ? 4 : 8; }

STO_INLINE int sto_value_bytes(sto_format format) {
    if (format == STO_ONES_I32 || format == STO_ONES_I64) return 0;
    return format == STO_DENSE_F32 || format == STO_F32_I32 || format == STO_F32_I64 ? 4 : 8;
}

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): deep in a call it forgets which arrays the format has */
STO_INLINE int64_t sto_row_index(sto_format format, sto_row row, int64_t entry) {
    if (sto_is_dense(format)) return entry;
    return sto_index_bytes(format) == 4 ? ((const int32_t *)row.indices)[entry] : ((const int64_t *)row.indices)[entry];
}

STO_INLINE double sto_row_value(sto_format format, sto_row row, int64_t entry) {
    if (sto_value_bytes(format) == 0) return 1;
    return sto_value_bytes(format) == 4 ? ((const float *)row.values)[entry] : ((const double *)row.values)[entry];
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

STO_INLINE int64_t sto_row_start(const sto_matrix *x, int64_t row) {
    return x->start_type == STO_INT32 ? ((const int32_t *)x->row_starts)[row] : ((const int64_t *)x->row_starts)[row];
}

/* The matrix row at a position. */
STO_INLINE int64_t sto_row_number(const sto_rows *rows, int64_t position) {
    return rows->subset ? rows->subset[position] : position;
}

/* `format` is rows->format, passed apart so that it can be a constant. */
STO_INLINE sto_row sto_row_at(sto_format format, const sto_rows *rows, int64_t position) {
    const sto_matrix *x = &rows->x;
    const int64_t number = sto_row_number(rows, position);
    const int64_t start = sto_is_dense(format) ? number * x->stride : sto_row_start(x, number);
    return (sto_row){.values = sto_value_bytes(format) ? (const char *)x->values + start * sto_value_bytes(format) : 0,
                     .indices =
                         sto_index_bytes(format) ? (const char *)x->indices + start * sto_index_bytes(format) : 0,
                     .count = sto_is_dense(format) ? x->columns : sto_row_start(x, number + 1) - start};
}

/* Asks for the head of a row that will be read soon; the hardware follows on through a long one. A sparse row is
 * marked as read only once, so that it does not push the table of its features out of the cache. */
STO_INLINE void sto_row_prefetch(sto_format format, sto_row row) {
    /* NOLINTBEGIN(clang-analyzer-core.NullPointerArithm): an array that the format lacks has no bytes */
    const int64_t count = row.count < 256 ? row.count : 256;
    for (int64_t at = 0; at < count * sto_value_bytes(format); at += 64) {
        if (sto_is_dense(format)) __builtin_prefetch((const char *)row.values + at);
        if (!sto_is_dense(format)) __builtin_prefetch((const char *)row.values + at, 0, 0);
    }
    for (int64_t at = 0; at < count * sto_index_bytes(format); at += 64) {
        __builtin_prefetch((const char *)row.indices + at, 0, 0);
    }
    /* NOLINTEND(clang-analyzer-core.NullPointerArithm) */
}

/* Asks for a sparse row's part of a per-feature table, if that is too large to stay in the cache. */
STO_INLINE void sto_prefetch_features(sto_format format, const sto_rows *rows, int64_t position, const void *table,
                                      size_t size) {
    if (sto_is_dense(format) || (size_t)rows->x.columns * size < 2 << 20) return;
    const sto_row row = sto_row_at(format, rows, position);
    for (int64_t e = 0; e < row.count; e++)
        __builtin_prefetch((const void *)((uintptr_t)table + (size_t)sto_row_index(format, row, e) * size));
}

#endif
