#include "linear/kernels.h"
#include "linear/lanes.h"

/* Dense rows are taken TILE at a time against up to WIDE outputs, so that each load serves several products. */
enum { TILE = 4, WIDE = LANES == 8 ? 5 : 2, ROWS_AHEAD = 8 };

STO_INLINE void prefetch_ahead(sto_format format, const sto_rows *rows, int64_t position, int64_t end) {
    if (position + ROWS_AHEAD < end) sto_row_prefetch(format, sto_row_at(format, rows, position + ROWS_AHEAD));
}

STO_INLINE void prefetch_table(sto_format format, const sto_rows *rows, int64_t position, const void *table,
                               size_t size) {
    if (position + 2 < rows->count) sto_prefetch_features(format, rows, position + 2, table, size);
}

STO_INLINE double add_product(sto_format format, sto_row row, int64_t e, const double *w, double sum) {
    return sto_multiply_add(sto_row_value(format, row, e), w[sto_row_index(format, row, e)], sum);
}

STO_INLINE double dot(sto_format format, sto_row row, const double *w) {
    double sums[4] = {};
    int64_t e = 0;
    for (; e + 4 <= row.count; e += 4) {
        for (int u = 0; u < 4; u++) sums[u] = add_product(format, row, e + u, w, sums[u]);
    }
    for (; e < row.count; e++) sums[0] = add_product(format, row, e, w, sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

STO_INLINE void add_row(sto_format format, sto_row row, double a, double *restrict g) {
#pragma GCC unroll 4
    for (int64_t e = 0; e < row.count; e++) {
        double *sum = &g[sto_row_index(format, row, e)];
        *sum = sto_multiply_add(a, sto_row_value(format, row, e), *sum);
    }
}

STO_INLINE void add_scaled(int64_t count, double scale, const double *restrict source, double *restrict target) {
    for (int64_t k = 0; k < count; k++) target[k] = sto_multiply_add(scale, source[k], target[k]);
}

/* `later` rows are fetched at the pace that these are read, which keeps memory busy without stalling on it. */
STO_INLINE void score_tile(sto_format format, const sto_row *x, const sto_row *later, const double *w, int64_t pitch,
                           int width, double *z, int64_t outputs) {
    lanes sums[TILE][WIDE] = {};
    int64_t j = 0;
    for (; j + LANES <= x->count; j += LANES) {
        for (int r = 0; r < TILE; r++) {
            const lanes values = load_values(format, x[r], j);
            __builtin_prefetch((const char *)later[r].values + j * sto_value_bytes(format), 0, 2);
            for (int k = 0; k < width; k++) sums[r][k] += values * load(w + k * pitch + j);
        }
    }
    for (int r = 0; r < TILE; r++) {
        for (int k = 0; k < width; k++) {
            double sum = sum_lanes(sums[r][k]);
            for (int64_t rest = j; rest < x->count; rest++)
                sum += sto_row_value(format, x[r], rest) * w[k * pitch + rest];
            z[r * outputs + k] += sum;
        }
    }
}

STO_INLINE void add_tile(sto_format format, const sto_row *x, const double *const *a, int64_t first, int width,
                         int64_t pitch, double *restrict g) {
    double factors[WIDE][TILE];
    for (int k = 0; k < width; k++) {
        for (int r = 0; r < TILE; r++) factors[k][r] = a[r][first + k];
    }
#pragma omp simd
    for (int64_t j = 0; j < x->count; j++) {
        const double x0 = sto_row_value(format, x[0], j), x1 = sto_row_value(format, x[1], j);
        const double x2 = sto_row_value(format, x[2], j), x3 = sto_row_value(format, x[3], j);
#pragma GCC unroll 8
        for (int k = 0; k < width; k++) {
            double *sum = &g[(first + k) * pitch + j];
            *sum = *sum + factors[k][0] * x0 + factors[k][1] * x1 + factors[k][2] * x2 + factors[k][3] * x3;
        }
    }
}

/* Short dense rows, for one output. The columns that fill no vector are read with some before them, whose weights are
 * then zero. */
STO_INLINE void score_short_rows(sto_format format, const sto_rows *rows, sto_span span, const double *w, double *z) {
    const int64_t last = rows->x.columns - LANES, whole = rows->x.columns / LANES * LANES;
    const int64_t lead = 2 + 512 / rows->x.columns;
    lanes rest = load(w + last);
    for (int64_t lane = 0; lane < whole - last; lane++) rest[lane] = 0;
    for (int64_t i = span.begin; i < span.end; i++) {
        const sto_row row = sto_row_at(format, rows, i);
        const char *later = sto_row_at(format, rows, sto_imin(i + lead, rows->count - 1)).values;
        lanes sums = load_values(format, row, last) * rest;
        __builtin_prefetch(later + last * sto_value_bytes(format));
        for (int64_t j = 0; j < whole; j += LANES) {
            __builtin_prefetch(later + j * sto_value_bytes(format));
            sums += load_values(format, row, j) * load(w + j);
        }
        *z++ += sum_lanes(sums);
    }
}

STO_INLINE void scores_by_output_as(sto_format format, const sto_rows *rows, sto_span span, const double *w,
                                    int64_t outputs, int64_t pitch, double *z) {
    if (sto_is_dense(format) && outputs == 1 && rows->x.columns >= LANES && rows->x.columns <= 256) {
        score_short_rows(format, rows, span, w, z);
        return;
    }
    const int64_t lead = span.end - span.begin >= TILE ? TILE + 2048 / (rows->x.columns + 1) : 0;
    int64_t i = span.begin;
    for (; sto_is_dense(format) && i + TILE <= span.end; i += TILE, z += TILE * outputs) {
        sto_row x[TILE], later[TILE];
        for (int r = 0; r < TILE; r++) {
            x[r] = sto_row_at(format, rows, i + r);
            later[r] = sto_row_at(format, rows, sto_imin(i + r + lead, rows->count - 1));
        }
        int64_t k = 0;
        for (; k + WIDE <= outputs; k += WIDE) score_tile(format, x, later, w + k * pitch, pitch, WIDE, z + k, outputs);
        for (; k < outputs; k++) score_tile(format, x, later, w + k * pitch, pitch, 1, z + k, outputs);
    }
    for (; i < span.end; i++, z += outputs) {
        if (span.end - span.begin > 1) prefetch_ahead(format, rows, i, rows->count);
        if (span.end - span.begin > 1) prefetch_table(format, rows, i, w, sizeof *w);
        const sto_row row = sto_row_at(format, rows, i);
        for (int64_t k = 0; k < outputs; k++) z[k] += dot(format, row, w + k * pitch);
    }
}

STO_INLINE void accumulate_by_output_as(sto_format format, const sto_rows *rows, sto_span span, const double *a,
                                        int64_t outputs, int64_t pitch, double *g) {
    sto_row x[TILE];
    const double *factors[TILE];
    int waiting = 0;
    for (int64_t i = span.begin; i < span.end; i++, a += outputs) {
        if (outputs == 1 && *a == 0) continue;
        x[waiting] = sto_row_at(format, rows, i);
        factors[waiting++] = a;
        if (!sto_is_dense(format)) {
            if (span.end - span.begin > 1) prefetch_table(format, rows, i, g, sizeof *g);
            for (int64_t k = 0; k < outputs; k++) add_row(format, x[0], a[k], g + k * pitch);
            waiting = 0;
        } else if (waiting == TILE) {
            int64_t k = 0;
            for (; k + WIDE <= outputs; k += WIDE) add_tile(format, x, factors, k, WIDE, pitch, g);
            for (; k < outputs; k++) add_tile(format, x, factors, k, 1, pitch, g);
            waiting = 0;
        }
    }
    for (int r = 0; r < waiting; r++) {
        for (int64_t k = 0; k < outputs; k++) add_row(format, x[r], factors[r][k], g + k * pitch);
    }
}

STO_INLINE void scores_as(sto_format format, const sto_rows *rows, sto_span span, const double *w, int64_t outputs,
                          double *z) {
    for (int64_t i = span.begin; i < span.end; i++, z += outputs) {
        const sto_row row = sto_row_at(format, rows, i);
        for (int64_t e = 0; e < row.count; e++) {
            add_scaled(outputs, sto_row_value(format, row, e), w + sto_row_index(format, row, e) * outputs, z);
        }
    }
}

STO_INLINE void accumulate_as(sto_format format, const sto_rows *rows, sto_span span, const double *a, int64_t outputs,
                              double *g) {
    for (int64_t i = span.begin; i < span.end; i++, a += outputs) {
        const sto_row row = sto_row_at(format, rows, i);
        for (int64_t e = 0; e < row.count; e++) {
            add_scaled(outputs, sto_row_value(format, row, e), a, g + sto_row_index(format, row, e) * outputs);
        }
    }
}

/* Sums a strip of columns at a time, in registers. The mass counts non-zero entries; the other sums take all. */
STO_INLINE sto_scan scan_dense(sto_format format, const sto_rows *rows, sto_span span, const double *share,
                               sto_moments *moments) {
    enum { STRIP = 64, DEPTH = 16 };
    for (int64_t top = span.begin; top < span.end; top += DEPTH) {
        for (int64_t first = 0; first < rows->x.columns; first += STRIP) {
            const int64_t width = sto_imin(STRIP, rows->x.columns - first);
            double shift[STRIP], mass[STRIP] = {}, sum[STRIP] = {}, squares[STRIP] = {};
            for (int64_t j = 0; j < width; j++) shift[j] = moments[first + j].shift;
            for (int64_t i = top; i < sto_imin(top + DEPTH, span.end); i++) {
                const sto_row row = sto_row_at(format, rows, i);
                const char *below = sto_row_at(format, rows, sto_imin(i + DEPTH, rows->count - 1)).values;
                sto_row_prefetch(format, (sto_row){below + first * sto_value_bytes(format), nullptr, width});
                const double weight = share[i]; /* a load under a condition would not vectorise */
#pragma omp simd
                for (int64_t j = 0; j < width; j++) {
                    const double x = sto_row_value(format, row, first + j), moved = x - shift[j];
                    mass[j] += x != 0 ? weight : 0;
                    sum[j] += weight * moved;
                    squares[j] += weight * moved * moved;
                }
            }
            for (int64_t j = 0; j < width; j++) {
                moments[first + j].mass += mass[j];
                moments[first + j].sum += sum[j];
                moments[first + j].squares += squares[j];
            }
        }
    }
    return (sto_scan){.entries = (span.end - span.begin) * rows->x.columns};
}

STO_INLINE sto_scan scan_as(sto_format format, const sto_rows *rows, sto_span span, const double *share,
                            sto_moments *moments) {
    if (sto_is_dense(format)) return scan_dense(format, rows, span, share, moments);
    sto_scan found = {.only_ones = true};
    for (int64_t i = span.begin; i < span.end; i++) {
        prefetch_ahead(format, rows, i, rows->count);
        const sto_row row = sto_row_at(format, rows, i);
        prefetch_table(format, rows, i, moments, sizeof *moments);
        const double weight = share[i];
        for (int64_t e = 0, previous = -1; e < row.count; e++) {
            const int64_t j = sto_row_index(format, row, e);
            if (j <= previous || j >= rows->x.columns) return (sto_scan){.irregular = true};
            const double x = sto_row_value(format, row, e), moved = x - moments[j].shift;
            moments[j].mass += weight;
            moments[j].sum = sto_multiply_add(weight, moved, moments[j].sum);
            moments[j].squares = sto_multiply_add(weight * moved, moved, moments[j].squares);
            previous = j;
        }
        for (int64_t e = 0; e < row.count && found.only_ones; e++) found.only_ones = sto_row_value(format, row, e) == 1;
        found.entries += row.count;
    }
    return found;
}

static void scores_by_output(const sto_rows *rows, sto_span span, const double *w, int64_t outputs, int64_t pitch,
                             double *z) {
    STO_BY_FORMAT(rows->format, scores_by_output_as, rows, span, w, outputs, pitch, z);
}

static void accumulate_by_output(const sto_rows *rows, sto_span span, const double *a, int64_t outputs, int64_t pitch,
                                 double *g) {
    STO_BY_FORMAT(rows->format, accumulate_by_output_as, rows, span, a, outputs, pitch, g);
}

static void scores(const sto_rows *rows, sto_span span, const double *w, int64_t outputs, double *z) {
    if (outputs == 1) {
        scores_by_output(rows, span, w, 1, 0, z);
    } else {
        STO_BY_FORMAT(rows->format, scores_as, rows, span, w, outputs, z);
    }
}

static void accumulate(const sto_rows *rows, sto_span span, const double *a, int64_t outputs, double *g) {
    if (outputs == 1) {
        accumulate_by_output(rows, span, a, 1, 0, g);
    } else {
        STO_BY_FORMAT(rows->format, accumulate_as, rows, span, a, outputs, g);
    }
}

static sto_scan scan(const sto_rows *rows, sto_span span, const double *share, sto_moments *moments) {
    return STO_BY_FORMAT(rows->format, scan_as, rows, span, share, moments);
}

const sto_row_kernels STO_PER_ISA(sto_row_kernels) = {scores, accumulate, scores_by_output, accumulate_by_output, scan};
