/* One threaded pass over the rows, which does as much as is asked while each block is in the cache. */
#ifndef STO_LINEAR_PASS_H
#define STO_LINEAR_PASS_H

#include "linear/problem.h"

/* Every array is optional. */
typedef struct sto_pass {
    /* Scores x·w + b + offset, their losses and slopes. Without weights, the scores are read instead. */
    const double *weights;
    double *scores, *slopes;
    bool product_only; /* leave out the offsets and the losses, as for a direction */
    const double *anchors;
    double smoothing;

    /* Σ share·xᵀ·a, with no penalty, where a is `dual` if that is given and otherwise the slopes. */
    double *gradient;
    const double *dual;
} sto_pass;

/* The scratch that passes over one problem need. */
typedef struct sto_passes sto_passes;

/* Returns null, and marks the arena as failed, if memory is short. */
sto_passes *sto_passes_new(const sto_problem *problem, sto_arena *arena);

/* Returns the mean loss. A cancelled pass returns NaN, and leaves its output unfinished. */
sto_loss_sums sto_passes_run(sto_passes *passes, sto_pass pass);

/* How many have been run. */
int64_t sto_passes_count(const sto_passes *passes);

double sto_penalty_value(const sto_problem *problem, const double *weights);

#endif
