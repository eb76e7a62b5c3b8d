/* Adding rows to a Gram matrix, compiled once per instruction set. */
#ifndef STO_LINEAR_NEWTON_GRAM_KERNELS_H
#define STO_LINEAR_NEWTON_GRAM_KERNELS_H

#include "linear/blas.h"
#include "linear/kernels.h"

enum { STO_GRAM_BATCH = 256, STO_GRAM_TILE = 8 };

typedef enum sto_gram_way { STO_BY_ENTRIES, STO_BY_TILES, STO_BY_DSYRK, STO_BY_SSYRK } sto_gram_way;

/* How many rows are packed at a time. For tiles they stay in the first cache. */
static inline int sto_gram_packed_rows(sto_gram_way way) {
    return way == STO_BY_ENTRIES ? 0 : way == STO_BY_TILES ? 32 : STO_GRAM_BATCH;
}

/* Which columns are multiplied, and how. */
typedef struct sto_gram_shape {
    sto_gram_way way;
    const sto_blas *blas;
    const int64_t *features;
    int64_t count, real_count; /* with and without the intercept */
    int64_t pitch;             /* of the sums and of the packed rows; for tiles, a whole number of them */
    const int32_t *place;      /* of each feature among the chosen, plus 1 */
    const double *centres;
} sto_gram_shape;

/* One thread's lower triangle, and its scratch. The first two are floats for ssyrk, and otherwise doubles. */
typedef struct sto_gram_part {
    void *sums, *packed;
    double *values;  /* one row's chosen entries ... */
    int32_t *places; /* ... and where they go */
} sto_gram_part;

typedef struct sto_gram_batch {
    int count;
    int64_t rows[STO_GRAM_BATCH];
    double weights[STO_GRAM_BATCH];
} sto_gram_batch;

typedef struct sto_gram_kernels {
    void (*add)(const sto_rows *rows, const sto_gram_batch *batch, const sto_gram_shape *shape, sto_gram_part part);
} sto_gram_kernels;

STO_DECLARE_PER_ISA(sto_gram_kernels, sto_gram_kernels);

#endif
