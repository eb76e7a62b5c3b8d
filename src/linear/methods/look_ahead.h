/* Prefetching for rows that come in a random order. */
#ifndef STO_LINEAR_METHODS_LOOK_AHEAD_H
#define STO_LINEAR_METHODS_LOOK_AHEAD_H

#include "linear/methods/stepping.h"

enum { STO_ROW_GROUP = 16, STO_ROWS_AHEAD = 4, STO_ENTRIES_AHEAD = 256 };

/* A row is read once in an epoch, so it should not push the weights out of the cache. */
STO_INLINE void sto_fetch_once(const char *start, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(start + at, 0, 0);
}

STO_INLINE void sto_fetch_entries(const sto_rows *rows, int64_t position, int64_t most) {
    const sto_format format = rows->format;
    const sto_row row = sto_row_at(format, rows, position);
    sto_fetch_once(row.values, sto_imin(row.count, most) * sto_value_bytes(format));
    sto_fetch_once(row.indices, sto_imin(row.count, most) * sto_index_bytes(format));
}

STO_INLINE void sto_fetch_facts(const sto_method *m, int64_t i) {
    const sto_problem *problem = m->problem;
    const char *starts = problem->rows.x.row_starts;
    const int64_t start_bytes = problem->rows.x.start_type == STO_INT32 ? 4 : 8;
    if (starts) __builtin_prefetch(starts + sto_row_number(&problem->rows, i) * start_bytes);
    __builtin_prefetch(problem->y + i);
    if (!problem->equal_shares) __builtin_prefetch(problem->share + i);
    if (m->table) __builtin_prefetch(m->table + i * problem->outputs);
    if (m->searching) __builtin_prefetch(m->norms + i);
}

/* Each row is on a page of its own, and finding a page stalls even a prefetch. Such stalls overlap when they come
 * together, so rows are approached in groups: first where they lie, then their first entries. Then each row is fetched
 * whole, and last the weights that it names. */
STO_INLINE void sto_look_ahead(const sto_method *m, const int64_t *position, const int64_t *end) {
    const sto_rows *rows = &m->problem->rows;
    const int64_t left = end - position, group = STO_ROW_GROUP;
    if (left % group == 0) {
        for (int64_t i = group; i < sto_imin(2 * group, left); i++) sto_fetch_entries(rows, position[i], 1);
        for (int64_t i = 2 * group; i < sto_imin(3 * group, left); i++) sto_fetch_facts(m, position[i]);
    }
    if (left > STO_ROWS_AHEAD) sto_fetch_entries(rows, position[STO_ROWS_AHEAD], STO_ENTRIES_AHEAD);
    const char *far = m->engine->far;
    if (!far || left == 1) return;
    const sto_row next = sto_row_at(rows->format, rows, position[1]);
    for (int64_t e = 0; e < next.count; e++)
        __builtin_prefetch(far + sto_row_index(rows->format, next, e) * m->engine->feature_bytes);
}

#endif
