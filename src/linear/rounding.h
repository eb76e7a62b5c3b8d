/* How much rounding can move the objective and its gradient. Each has a quick estimate from the columns' sizes, and a
 * slow one from the entries. One huge entry in a row with no slope inflates the first, so it never excuses anything. */
#ifndef STO_LINEAR_ROUNDING_H
#define STO_LINEAR_ROUNDING_H

#include "linear/problem.h"

/* Σ |xᵢⱼ·wⱼₖ| over a row, intercept included. */
double sto_row_magnitude(const sto_problem *problem, int64_t i, const double *weights, int64_t k);

double sto_objective_noise(const sto_problem *problem, const double *weights, const double *scores,
                           const double *slopes, double objective);

/* The error in Σ share·xᵀ·slopes: at most about this for a column of size 1, and as written to `noise` per weight. */
double sto_rough_gradient_noise(const sto_problem *problem, const double *slopes);
void sto_gradient_noise(const sto_problem *problem, const double *slopes, double *noise);

#endif
