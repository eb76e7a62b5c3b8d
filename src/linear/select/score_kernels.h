/* The loops that only prediction needs, compiled once per instruction set. A row's result has the same bits whichever
 * rows come with it. */
#ifndef STO_LINEAR_SELECT_SCORE_KERNELS_H
#define STO_LINEAR_SELECT_SCORE_KERNELS_H

#include "linear/kernels.h"

/* The rows to score in one call, which then stay in the cache. */
enum { STO_SCORE_BLOCK = 64 };

/* The weight of feature j and output k is values[j·feature_pitch + k·output_pitch]. */
typedef struct sto_weight_table {
    const double *values;
    int64_t features, feature_pitch, output_pitch;
} sto_weight_table;

/* Where output_pitch is 1, this many values after the last weight must be readable. */
enum { STO_TABLE_SLACK = 8 };

typedef struct sto_score_kernels {
    /* Whether all the indices of these sparse rows lie from 0 to limit - 1. */
    bool (*indices_below)(const sto_rows *rows, sto_span span, int64_t limit);

    /* z = x·w for sparse rows. The first skips the columns that the table lacks, and gives NaN for an index outside
     * the matrix. The second trusts indices, and needs an output_pitch of 1. */
    void (*guarded)(const sto_rows *rows, sto_span span, sto_weight_table w, int64_t outputs, double *z);
    void (*interleaved)(const sto_rows *rows, sto_span span, sto_weight_table w, int64_t outputs, double *z);

    /* Turns rows of scores into probabilities. The second spreads a block of single scores into pairs. */
    void (*softmax)(double *z, int64_t rows, int64_t classes);
    void (*sigmoid)(double *z, int64_t rows);
} sto_score_kernels;

STO_DECLARE_PER_ISA(sto_score_kernels, sto_score_kernels);

#endif
