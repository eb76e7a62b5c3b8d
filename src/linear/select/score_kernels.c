#include "linear/select/score_kernels.h"

#include "linear/elementary.h"
#include "linear/lanes.h"

/* Negative numbers count as huge. */
static bool entries_below(sto_format format, sto_row row, int64_t limit) {
    uint32_t outside = 0;
    if (sto_index_bytes(format) == 4) {
        const uint32_t *indices = row.indices, narrow_limit = (uint32_t)sto_imin(limit, (int64_t)INT32_MAX + 1);
        for (int64_t e = 0; e < row.count; e++) outside |= indices[e] >= narrow_limit;
    } else {
        const uint64_t *indices = row.indices;
        for (int64_t e = 0; e < row.count; e++) outside |= indices[e] >= (uint64_t)limit;
    }
    return !outside;
}

static bool indices_below(const sto_rows *rows, sto_span span, int64_t limit) {
    const int64_t run = rows->subset ? 1 : span.end - span.begin; /* rows whose entries lie together */
    for (int64_t i = span.begin; i < span.end; i += run) {
        sto_row joined = sto_row_at(rows->format, rows, i);
        if (run > 1) joined.count = sto_row_start(&rows->x, i + run) - sto_row_start(&rows->x, i);
        if (!entries_below(rows->format, joined, limit)) return false;
    }
    return true;
}

/* Outputs that are summed together, so that no sum waits for the one before. */
enum { GROUP = 4 };

STO_INLINE void sum_group(sto_format format, sto_row row, int64_t columns, sto_weight_table w, int64_t wanted,
                          double *z) {
    double sums[GROUP] = {};
    const double *weights[GROUP];
    for (int64_t k = 0; k < GROUP; k++) weights[k] = w.values + sto_imin(k, wanted - 1) * w.output_pitch;
    const uint64_t limit = (uint64_t)sto_imin(columns, w.features);
    bool outside = false;
    for (int64_t e = 0; e < row.count; e++) {
        const uint64_t j = (uint64_t)sto_row_index(format, row, e);
        if (j >= limit) {
            outside |= j >= (uint64_t)columns;
            continue;
        }
        const double x = sto_row_value(format, row, e);
        for (int k = 0; k < GROUP; k++)
            sums[k] = sto_multiply_add(x, weights[k][(int64_t)j * w.feature_pitch], sums[k]);
    }
    for (int k = 0; k < GROUP; k++) {
        if (k < wanted) z[k] = outside ? NAN : sums[k];
    }
}

/* All the rows meet a few outputs' weights while those are in the cache. */
STO_INLINE void guarded_as(sto_format format, const sto_rows *rows, sto_span span, sto_weight_table w, int64_t outputs,
                           double *z) {
    for (int64_t k = 0; k < outputs; k += GROUP) {
        sto_weight_table group = w;
        group.values += k * w.output_pitch;
        for (int64_t i = span.begin; i < span.end; i++) {
            sum_group(format, sto_row_at(format, rows, i), rows->x.columns, group, outputs - k,
                      z + (i - span.begin) * outputs + k);
        }
    }
}

/* Sums `width` vectors of outputs in registers, and writes those that are wanted. Returns how many it summed. */
STO_INLINE int64_t sum_strip(sto_format format, sto_row row, const double *w, int64_t pitch, int width, int64_t wanted,
                             double *z) {
    double sums[8 * LANES];
    for (int64_t k = 0; k < (int64_t)width * LANES; k++) sums[k] = 0;
    for (int64_t e = 0; e < row.count; e++) {
        const double x = sto_row_value(format, row, e), *weights = w + sto_row_index(format, row, e) * pitch;
#pragma GCC unroll 8
        for (int64_t first = 0; first < (int64_t)width * LANES; first += LANES) {
#pragma omp simd
            for (int64_t k = 0; k < LANES; k++)
                sums[first + k] = sto_multiply_add(x, weights[first + k], sums[first + k]);
        }
    }
#pragma omp simd
    for (int64_t k = 0; k < (int64_t)width * LANES; k++) {
        if (k < wanted) z[k] = sums[k];
    }
    return (int64_t)width * LANES;
}

STO_INLINE void interleaved_as(sto_format format, const sto_rows *rows, sto_span span, sto_weight_table w,
                               int64_t outputs, double *z) {
    for (int64_t i = span.begin; i < span.end; i++, z += outputs) {
        const sto_row row = sto_row_at(format, rows, i);
        for (int64_t k = 0; k < outputs;) {
            const int64_t left = outputs - k, vectors = (left + LANES - 1) / LANES;
            k += vectors >= 8   ? sum_strip(format, row, w.values + k, w.feature_pitch, 8, left, z + k)
                 : vectors >= 4 ? sum_strip(format, row, w.values + k, w.feature_pitch, 4, left, z + k)
                 : vectors >= 2 ? sum_strip(format, row, w.values + k, w.feature_pitch, 2, left, z + k)
                                : sum_strip(format, row, w.values + k, w.feature_pitch, 1, left, z + k);
        }
    }
}

static void guarded(const sto_rows *rows, sto_span span, sto_weight_table w, int64_t outputs, double *z) {
    STO_BY_FORMAT(rows->format, guarded_as, rows, span, w, outputs, z);
}

static void interleaved(const sto_rows *rows, sto_span span, sto_weight_table w, int64_t outputs, double *z) {
    STO_BY_FORMAT(rows->format, interleaved_as, rows, span, w, outputs, z);
}

enum { BATCH = 16 };

/* Every number goes through this one copy of the loop. sto_exp stops at e^-300, but libm's goes on down to 0. */
__attribute__((noinline)) static void exponentiate_batch(double *z) {
    double powers[BATCH];
    int64_t tiny = 0;
#pragma omp simd reduction(| : tiny)
    for (int k = 0; k < BATCH; k++) {
        powers[k] = sto_exp(z[k]);
        tiny |= z[k] < -300;
    }
    for (int k = 0; tiny && k < BATCH; k++) powers[k] = z[k] < -300 ? exp(z[k]) : powers[k];
    memcpy(z, powers, sizeof powers);
}

static void exponentiate(double *z, int64_t count) {
    for (; count >= BATCH; count -= BATCH, z += BATCH) exponentiate_batch(z);
    if (count == 0) return;
    double rest[BATCH] = {};
    exponentiate_batch(memcpy(rest, z, (size_t)count * sizeof *z));
    memcpy(z, rest, (size_t)count * sizeof *z);
}

static void softmax(double *scores, int64_t rows, int64_t classes) {
    for (double *z = scores; z < scores + rows * classes; z += classes) {
        double top = *z;
#pragma omp simd reduction(max : top)
        for (int64_t k = 1; k < classes; k++) top = top > z[k] ? top : z[k];
        for (int64_t k = 0; k < classes; k++) z[k] = z[k] == top ? 0 : z[k] - top; /* both may be infinite */
    }
    exponentiate(scores, rows * classes);
    for (double *z = scores; z < scores + rows * classes; z += classes) {
        double sum = 0;
        for (int64_t k = 0; k < classes; k++) sum += z[k];
        for (int64_t k = 0; k < classes; k++) z[k] /= sum;
    }
}

static void sigmoid(double *z, int64_t rows) {
    double scores[STO_SCORE_BLOCK], odds[STO_SCORE_BLOCK];
    for (int64_t i = 0; i < rows; i++) odds[i] = -fabs(scores[i] = z[i]);
    exponentiate(odds, rows);
#pragma omp simd
    for (int64_t i = 0; i < rows; i++) {
        z[2 * i] = (scores[i] > 0 ? odds[i] : 1) / (1 + odds[i]);
        z[2 * i + 1] = (scores[i] > 0 ? 1 : odds[i]) / (1 + odds[i]);
    }
}

const sto_score_kernels STO_PER_ISA(sto_score_kernels) = {indices_below, guarded, interleaved, softmax, sigmoid};
