/* Tightening a dual point on raw columns. The gap charges a feature's residual gradient at 1/l2, so a column in the
 * thousands can hide a near-optimal model for many epochs. One Newton step on those few columns clears them. */
#ifndef STO_LINEAR_NEWTON_REPAIR_H
#define STO_LINEAR_NEWTON_REPAIR_H

#include "linear/pass.h"

/* The value for the problem's `raw_above`: infinite if no column is raw, and else high enough that few are. */
double sto_raw_threshold(const sto_problem *problem);

/* Changes `slopes`, whose Σ share·xᵀ·a is `gradient`, so that they balance the penalty on the raw columns. */
sto_status sto_repair_dual(const sto_problem *problem, sto_passes *passes, const double *weights,
                           const double *gradient, double *slopes, sto_error *error);

#endif
