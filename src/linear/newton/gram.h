/* Weighted Gram matrices, Σ weightᵢ·xᵢ·xᵢᵀ, of some centred columns. */
#ifndef STO_LINEAR_NEWTON_GRAM_H
#define STO_LINEAR_NEWTON_GRAM_H

#include "linear/newton/local.h"

/* The rows' weights: their curvature in output `first` or, if `second` differs, the product of two classes'
 * probabilities. A row lighter than `unit` is left out at random, or else counts as `unit`. */
typedef struct sto_gram_weights {
    int64_t first, second;
    double unit;
    uint64_t key;
} sto_gram_weights;

typedef struct sto_gram sto_gram;

/* Whether rows are packed into a dense block, as opposed to multiplied out entry by entry. */
bool sto_gram_packs(const sto_problem *problem, const int64_t *features, int64_t count);

/* `narrow` allows float32 products. Returns null, and marks the arena as failed, if memory is short. */
sto_gram *sto_gram_new(const sto_local *local, const int64_t *features, int64_t count, double rows_used, bool narrow,
                       sto_arena *arena);

/* Returns the whole symmetric matrix, which lasts until the next call. One sto_gram serves pairs, or single outputs,
 * but not both. */
const double *sto_gram_compute(sto_gram *gram, sto_gram_weights weights);

#endif
