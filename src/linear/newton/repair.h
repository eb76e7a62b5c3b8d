/* Tightening a dual point. The gap charges a feature's residual gradient at 1/l2, so a column in the thousands, or a
 * weak penalty, can hide a near-optimal model for many epochs. A Newton step on the slopes of some rows clears the
 * residual exactly. It adds to the gap about what the step would gain, over the share of the rows that take part. */
#ifndef STO_LINEAR_NEWTON_REPAIR_H
#define STO_LINEAR_NEWTON_REPAIR_H

#include "linear/pass.h"

/* The value for the problem's `raw_above`: infinite if no column is raw, and else high enough that few are. */
double sto_raw_threshold(const sto_problem *problem);

typedef struct sto_repair {
    const int64_t *features; /* those to clear, rising; null for the raw ones and the intercept */
    int64_t count;
    double smoothing; /* of a kinked loss, or 0 to have it chosen */
    double unit;      /* a row whose share·curvature is less than this takes part only by chance */
    uint64_t key;
} sto_repair;

/* Changes `slopes` within their domain, and keeps `gradient` as their Σ share·xᵀ·a. */
sto_status sto_repair_dual(const sto_problem *problem, sto_repair plan, const double *weights, double *slopes,
                           double *gradient, sto_error *error);

#endif
