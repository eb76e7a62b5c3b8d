/* Cholesky factors of column-major matrices, in the lower triangle. */
#ifndef STO_LINEAR_NEWTON_CHOLESKY_H
#define STO_LINEAR_NEWTON_CHOLESKY_H

#include "stochopt.h"

/* Factors in place a matrix that is stored whole and is positive semi-definite up to rounding. The diagonal is raised
 * by the share `jitter`, and by more if that is not enough. `scratch` holds `size` numbers. */
void sto_cholesky(const sto_blas *blas, double *matrix, int64_t size, double jitter, double *scratch);

void sto_cholesky_solve(const sto_blas *blas, const double *factor, int64_t size, double *vector);

/* Changes the factor to that of the matrix whose row and column `index` are those of the identity. */
void sto_cholesky_remove(double *factor, int64_t size, int64_t index, double *scratch);

/* Copies the lower triangle to the upper. */
void sto_mirror(double *matrix, int64_t size);

#endif
