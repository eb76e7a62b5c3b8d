/* How far an objective with no dual is from its minimum. A stalled method looks the same as a converged one, so a
 * different method tries to go lower: Barzilai and Borwein's, whose steps adapt to flat and steep directions alike. */
#ifndef STO_OPTIM_PROBE_H
#define STO_OPTIM_PROBE_H

#include "optim/oracle.h"
#include "optim/projection.h"

typedef struct sto_probe {
    double floor; /* the lowest value found, or infinity */
    double *lowest;
    sto_point here, next;
} sto_probe;

/* Test the arena afterwards. */
sto_probe sto_probe_new(int64_t dimension, sto_arena *arena);

/* Lowers the floor, starting from x, whose objective is `value`, or from an earlier find if that is lower. */
sto_status sto_probe_run(sto_probe *probe, sto_oracle *oracle, const sto_set *set, const double *x, double value,
                         sto_error *error);

#endif
