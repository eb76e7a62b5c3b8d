/* The Newton step by random coordinate descent, for more features than a matrix can hold. */
#ifndef STO_LINEAR_NEWTON_COORDINATE_H
#define STO_LINEAR_NEWTON_COORDINATE_H

#include "linear/newton/local.h"

/* A copy of some columns, centred. Starts as zeros. */
typedef struct sto_column_copy {
    int64_t *starts; /* for every feature; those not held have no entries */
    uint32_t *rows;
    double *values;
    sto_arena arena;
} sto_column_copy;

/* Writes the chosen features' step, in centred coordinates. Sweeps until one gains under `patience` times what all
 * have, and at most `most_sweeps` times. In a team each worker descends with the gradient of all the rows and the
 * curvature of its own, and the step is the mean of theirs. */
sto_status sto_coordinate_step(sto_column_copy *copy, const sto_local *local, uint64_t key, int most_sweeps,
                               double patience, double *step, sto_error *error);

#endif
